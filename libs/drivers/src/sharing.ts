import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";

/**
 * Gives the function that asks a costly question once per key. The question outlives a caller who gives up, so it needs
 * a deadline of its own. An answer is given out for `keepMs` more, and a failure to nobody who asks after it.
 */
export const makeSharing = <A, E>(keepMs: number) => {
  const asked = new Map<string, { readonly fiber: Fiber.Fiber<A, E>; until: number }>();
  return Effect.fnUntraced(function* (key: string, question: Effect.Effect<A, E>) {
    const now = yield* Clock.currentTimeMillis;
    for (const [each, { until }] of asked) if (until <= now) asked.delete(each);
    const known = asked.get(key);
    if (known) return yield* Fiber.join(known.fiber);
    const noted = Effect.onExit(question, (exit) =>
      Effect.map(Clock.currentTimeMillis, (end) => {
        entry.until = exit._tag === "Success" ? end + keepMs : -Infinity;
      }),
    );
    const entry: { fiber: Fiber.Fiber<A, E>; until: number } = {
      fiber: yield* Effect.forkDetach(noted),
      until: Infinity,
    };
    asked.set(key, entry);
    return yield* Fiber.join(entry.fiber);
  });
};
