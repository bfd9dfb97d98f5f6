import { setTimeout as sleep } from "node:timers/promises";
import type { Figures } from "./results.ts";
import { cpuMs, peakMiB, residentMiB } from "./usage.ts";

/** Leaves processes alone for some seconds, and gives what each has used meanwhile. */
export async function rest(pids: readonly number[], seconds: number): Promise<Figures[]> {
  const before = pids.map(cpuMs);
  await sleep(seconds * 1000);
  return pids.map((pid, index) => ({
    quietSeconds: seconds,
    corePercent: (cpuMs(pid) - before[index]) / seconds / 10,
    residentMiB: residentMiB(pid),
    peakMiB: peakMiB(pid),
  }));
}
