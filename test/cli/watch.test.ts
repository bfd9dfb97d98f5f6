import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "@windlass/lab/free-port";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { WINDLASS } from "../support/cluster.ts";
import { useNats } from "../support/nats.ts";
import { runWindlass } from "./support.ts";

const nats = useNats();
const windlass = (args, env) => runWindlass({ NATS_URL: nats.url, ...env }, args);

describe("watch, with no kubeconfig", () => {
  it("replays one kind in one namespace as JSON lines, then follows, and ends at Ctrl-C", async () => {
    const first = await nats.tell("Task/a/t", "started");
    await nats.tell("Plan/a/p", "started");
    await nats.tell("Task/b/t", "started");
    const program = nats.spawn([process.execPath, WINDLASS, ..."watch tasks -n a --all --json".split(" ")]);
    onTestFinished(() => void program.child.kill());
    await expect.poll(() => program.stdout).toBe(`${JSON.stringify(first)}\n`);
    const second = await nats.tell("Task/a/t", "succeeded");
    await expect.poll(() => program.stdout).toBe(`${JSON.stringify(first)}\n${JSON.stringify(second)}\n`);
    program.child.kill("SIGINT");
    expect(await program.exit).toBe(130);
  });

  it("exits with the outcome, and prints users' text as plain text", async () => {
    await nats.tell("Task/end/bad", "failed", { message: "\u001b[2Jgone\nwrong" });
    const cancelled = await nats.tell("Task/end/off", "cancelled");
    const results = await Promise.all(
      ["bad", "off -o yaml", "slow --timeout 100ms"].map((rest) => windlass(`watch -n end --wait task/${rest}`)),
    );
    expect(results.map(({ code }) => code)).toEqual([2, 3, 4]);
    expect(results[0].stdout).toMatch(/^[\d:]{8} {2}task end\/bad {2}failed +\uFFFD\[2Jgone wrong\n$/);
    expect(parse(results[1].stdout)).toEqual(cancelled);
  });
});

it.concurrent.each([
  ["watch tsak", /"tsak" is not one of task, /],
  ["watch task/t --wait", /--wait: needs one object and its namespace/],
  ["watch --namespace=", /name of a namespace/],
  ["status", /kubeconfig: no such file/],
])("`%s` is refused with its cause", async (args, cause) => {
  expect(await windlass(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
});

it("doctor goes on without a cluster, and completions know the commands", async () => {
  const [doctor, completions] = await Promise.all([windlass("doctor"), windlass("--completions bash")]);
  expect(doctor).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^failed +Kubernetes.*ok +NATS.*JetStream.*windlass run task/s),
  });
  expect(completions.stdout).toMatch(/preview.*--statefulset/s);
});

it("--context chooses the cluster, and an unknown one is an error", async () => {
  const folder = mkdtempSync(join(tmpdir(), "windlass-context-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const ports = { a: await freePort(), b: await freePort() };
  const clusters = Object.entries(ports).map(([name, port]) => ({
    name,
    cluster: { server: `https://127.0.0.1:${port}` },
  }));
  const contexts = clusters.map(({ name }) => ({ name, context: { cluster: name } }));
  const KUBECONFIG = join(folder, "config");
  writeFileSync(KUBECONFIG, JSON.stringify({ "current-context": "a", clusters, contexts, users: [] }));
  expect(
    await Promise.all(["b", "c"].map((name) => windlass(`status --context ${name}`, { KUBECONFIG }))),
  ).toMatchObject([
    { code: 1, stderr: expect.stringContaining(`:${ports.b}`) },
    { code: 1, stderr: expect.stringContaining('the context "c"') },
  ]);
});
