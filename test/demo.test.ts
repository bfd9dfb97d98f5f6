import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { describeOnRealNodes, WINDLASS } from "./support/cluster.ts";

/** Runs what `npm start` runs, with settings in the environment that it must ignore. */
const startDemo = (...flags) => {
  const env = { ...process.env, KUBECONFIG: "/no/such/kubeconfig", NATS_URL: "not a url", NO_COLOR: "1" };
  const child = spawn(process.execPath, [WINDLASS, "demo", ...flags], { env });
  onTestFinished(() => void child.kill());
  const demo = { child, output: "", exited: once(child, "close") };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (demo.output += chunk));
  return demo;
};

describeOnRealNodes("the demo", () => {
  it("maintains etcd under writes with one member down at most, loses no write, and cleans up", async () => {
    const demo = startDemo();
    const [code] = await demo.exited;
    expect(code, demo.output).toBe(0);
    const figures = (name) =>
      [...demo.output.matchAll(new RegExp(`${name}: (\\d+)`, "g"))].map(([, figure]) => Number(figure));
    expect(figures("most members down at once")).toEqual([1, 1]);
    expect(figures("writes lost")).toEqual([0, 0]);
    expect(figures("writes acknowledged").map((count) => count > 0)).toEqual([true, true]);
    expect(demo.output).toMatch(
      /pod-succeeded +defragment etcd-2 \[3\/3\].*os-patch +succeeded.*etcd-dashboards is gone/s,
    );
  }, 480_000);
});

it("the demo on simulated nodes says so, stays up with --keep, and is gone after Ctrl-C", async () => {
  const demo = startDemo("--simulated", "--keep");
  await expect.poll(() => demo.output, { timeout: 200_000 }).toContain("Its logs are in");
  expect(demo.output).toMatch(/smaller scenario.*most members down at once: 1/s);
  const [, kubeconfig] = /KUBECONFIG=(\S+)/.exec(demo.output);
  expect(existsSync(kubeconfig)).toBe(true);
  demo.child.kill("SIGINT");
  await demo.exited;
  expect(existsSync(kubeconfig)).toBe(false);
});
