import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable } from "node:stream";

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: Readable;
}

/** Waits for a child to end and gives its standard output. A failure carries the end of what it printed. */
export function outputOf(child: ChildProcessWithoutNullStreams, label: string, input?: Readable): Promise<string> {
  return new Promise((resolve, reject) => {
    let stdout = "";
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
    // A program that stops reading reports its own reason through its exit code.
    child.stdin.on("error", () => {});
    if (input) input.on("error", reject).pipe(child.stdin);
    else child.stdin.end();
    child.on("error", reject);
    child.on("close", (code, signal) => {
      if (code === 0) return resolve(stdout);
      const output = (stderr || stdout).trim().slice(-2000);
      reject(new Error(`${label} ended with ${signal ?? `exit code ${code}`}: ${output}`));
    });
  });
}

/** Runs a short-lived program and gives its standard output. */
export function run(command: string, args: readonly string[], { cwd, env, input }: RunOptions = {}): Promise<string> {
  return outputOf(spawn(command, args, { cwd, env }), [command, ...args].join(" "), input);
}
