// What a process has used, as Linux's /proc tells it.
import { readFileSync } from "node:fs";

/** The kernel reports in hundredths of a second, whatever its own tick. */
const MS_PER_TICK = 10;

const read = (pid: number, file: string): string => readFileSync(`/proc/${pid}/${file}`, "utf8");

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** User and system time, of all its threads. */
export function cpuMs(pid: number): number {
  const fields = read(pid, "stat")
    .replace(/^.*\) /, "")
    .split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

const statusMiB = (pid: number, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(read(pid, "status"))?.[1]) / 1024;

export const residentMiB = (pid: number): number => statusMiB(pid, "VmRSS");

/** The most that it has had resident since it started. */
export const peakMiB = (pid: number): number => statusMiB(pid, "VmHWM");

/** The etcd and Kubernetes programs that this process has started for the lab in `folder`. */
export function controlPlaneOf(folder: string): { pid: number; argv: string[] }[] {
  return read(process.pid, `task/${process.pid}/children`)
    .split(" ")
    .filter(Boolean)
    .map((pid) => ({ pid: Number(pid), argv: read(Number(pid), "cmdline").split("\0") }))
    .filter(({ argv }) => /\/(etcd|kube-[a-z-]+)$/.test(argv[0]) && argv.some((arg) => arg.includes(folder)));
}

/** The machine's CPU time so far, in ticks, and how much of it a hypervisor has given to others. */
export function machineTicks(): { all: number; stolen: number } {
  const ticks = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { all: sum(ticks), stolen: ticks[7] };
}
