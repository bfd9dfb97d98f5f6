import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cgroupHierarchies } from "@windlass/lab/cgroups";
import { whyNoRealNodes } from "@windlass/lab/real-node-support";
import { expect, it, onTestFinished } from "vitest";

function liveProcesses() {
  return execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,comm="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith("Z"))
    .map(([pid, parent, , command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

function descendants(pid: number, all = liveProcesses()): ReturnType<typeof liveProcesses> {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

it.for([
  { kind: "real", ending: "SIGKILL", at: "Running" },
  { kind: "real", ending: "Ctrl-C", at: "Starting 1 real node" },
  { kind: "simulated", ending: "a crash", at: "Running" },
  { kind: "simulated", ending: "SIGKILL", at: "Starting 1 simulated node" },
])("leaves nothing of a $kind lab after $ending at $at", async ({ kind, ending, at }, { skip }) => {
  const reason = kind === "real" ? whyNoRealNodes() : undefined;
  if (reason) skip(reason);

  const temporary = mkdtempSync(join(tmpdir(), "lab-clean-up-"));
  const owner = spawn(process.execPath, [join(import.meta.dirname, "lab-owner.ts"), kind], {
    env: { ...process.env, TMPDIR: temporary },
    detached: true,
  });
  onTestFinished(() => {
    owner.kill("SIGKILL");
    rmSync(temporary, { recursive: true, force: true });
  });
  let output = "";
  for (const stream of [owner.stdout, owner.stderr]) stream.on("data", (chunk) => (output += String(chunk)));
  await expect.poll(() => output).toContain(at);

  const pid = Number(owner.pid);
  const started = descendants(pid);
  const [name = ""] = readdirSync(temporary);
  const cgroups = kind === "real" ? cgroupHierarchies().map(({ parent }) => join(parent, name)) : [];
  expect(started.length).toBeGreaterThan(4);
  expect(name).toMatch(/^windlass-lab-/);
  expect(cgroups.filter(existsSync)).toEqual(cgroups);

  // A terminal sends Ctrl-C to the whole foreground process group.
  if (ending === "a crash") owner.stdin.write("\n");
  else process.kill(-pid, ending === "Ctrl-C" ? "SIGINT" : "SIGKILL");

  await expect.poll(() => liveProcesses().filter((live) => started.some((each) => each.pid === live.pid))).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
  expect(cgroups.filter(existsSync)).toEqual([]);
  if (process.platform === "linux") expect(readFileSync("/proc/self/mountinfo", "utf8")).not.toContain(name);
});
