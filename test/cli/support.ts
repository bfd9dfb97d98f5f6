import { spawn } from "node:child_process";
import { WINDLASS } from "../support/cluster.ts";

/** Runs the command with the given environment and no other, so that it cannot find the user's kubeconfig. */
export const runWindlass = (env, args, input = "") => {
  const child = spawn(process.execPath, [WINDLASS, ...(Array.isArray(args) ? args : args.split(" "))], {
    env: { KUBECONFIG: "/nonexistent", ...env },
  });
  const result = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (result[name] += text));
  child.stdin.on("error", () => {}).end(input);
  return new Promise((resolve) => child.on("close", (code) => resolve({ ...result, code })));
};
