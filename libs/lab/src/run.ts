import { spawn } from "node:child_process";
import type { Readable } from "node:stream";

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: Readable;
}

/** Runs a program to its end and gives its standard output. A failure carries the end of what it printed. */
export function run(command: string, args: readonly string[], options: RunOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { cwd: options.cwd, env: options.env });
    let stdout = "";
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
    // A program that stops reading reports its own reason through its exit code.
    child.stdin.on("error", () => {});
    if (options.input) options.input.on("error", reject).pipe(child.stdin);
    else child.stdin.end();
    child.on("error", reject);
    child.on("close", (code, signal) => {
      if (code === 0) return resolve(stdout);
      const output = (stderr || stdout).trim().slice(-2000);
      reject(new Error(`${[command, ...args].join(" ")} ended with ${signal ?? `exit code ${code}`}: ${output}`));
    });
  });
}
