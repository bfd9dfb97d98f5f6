import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

const MAX_YOUNG_BYTES = 32 * 1024 * 1024;

const youngBytes = (): number =>
  getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;

/**
 * Keeps the heap near what is live. V8 sizes it by the machine: on a large one, a burst of work leaves 128 MiB of young
 * generation, and an old one of four times its live data. Their limits are fixed at start, but not their growth.
 */
export const restrainHeap = (): void => {
  // Whoever sizes the heap has the last word.
  if (/semi[-_]space/.test([...process.execArgv, process.env.NODE_OPTIONS].join())) return;
  setFlagsFromString("--heap-growing-percent=50");
  let mayGrow = true;
  new PerformanceObserver(() => {
    const hasRoom = youngBytes() < MAX_YOUNG_BYTES;
    if (hasRoom !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${hasRoom ? 2 : 1}`);
    mayGrow = hasRoom;
  }).observe({ type: "gc" });
};
