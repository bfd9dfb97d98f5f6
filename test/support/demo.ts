import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";

/** Runs what `npm start` runs, with settings in the environment that it must ignore. */
export const startDemo = (command, ...flags) => {
  const env = { ...process.env, KUBECONFIG: "/no/such/kubeconfig", NATS_URL: "not a url", NO_COLOR: "1" };
  const child = spawn(process.execPath, [command, "demo", ...flags], { env });
  onTestFinished(() => void child.kill());
  const demo = { child, output: "", exited: once(child, "close") };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (demo.output += chunk));
  return demo;
};
