/** The wait after `failures` failures in a row: it doubles up to `maxMs`, less up to half at random. */
export const backoffMs = (failures: number, baseMs: number, maxMs: number, random = Math.random()): number =>
  Math.min(maxMs, baseMs * 2 ** Math.max(0, failures - 1)) * (1 - random / 2);
