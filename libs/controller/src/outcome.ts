import * as Data from "effect/Data";

/** How a whole pass ends: wait for a change, or look again after a delay (or at a change, if that comes first). */
export type Outcome = { readonly _tag: "AwaitChange" } | { readonly _tag: "LookAgain"; readonly afterMs: number };

export const awaitChange: Outcome = { _tag: "AwaitChange" };

export const lookAgain = (afterMs: number): Outcome => ({ _tag: "LookAgain", afterMs: Math.max(0, afterMs) });

/** Looks again at the earliest of some instants, or waits for a change when there is none. */
export const lookAgainAt = (instants: ReadonlyArray<number | undefined>, now: number): Outcome => {
  const earliest = instants.reduce<number>((min, instant) => Math.min(min, instant ?? Infinity), Infinity);
  return earliest === Infinity ? awaitChange : lookAgain(earliest - now);
};

/** The pass is tried again with back-off, as it is after a KubeError or a BusError. */
export class Transient extends Data.TaggedError("Transient")<{ readonly message: string }> {}

/** Trying again cannot help. The object gets the Stalled condition, and waits for a change. */
export class Terminal extends Data.TaggedError("Terminal")<{ readonly reason: string; readonly message: string }> {}
