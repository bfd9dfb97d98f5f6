import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { TestClock } from "effect/testing";
import { makeSharing } from "./sharing.ts";

it.effect("lets a later caller have the answer that an earlier one gave up on, while it is fresh", () =>
  Effect.gen(function* () {
    let runs = 0;
    const share = makeSharing(10_000);
    const ask = share(
      "pod",
      Effect.suspend(() => Effect.delay(Effect.succeed(++runs), 20_000)),
    );
    const first = yield* Effect.forkChild(
      Effect.timeoutOrElse(ask, { duration: 15_000, orElse: () => Effect.succeed("late") }),
    );
    yield* TestClock.adjust(25_000);
    expect([yield* Fiber.join(first), yield* ask]).toEqual(["late", 1]);
    yield* TestClock.adjust(5_000);
    const later = yield* Effect.forkChild(ask);
    yield* TestClock.adjust(20_000);
    expect(yield* Fiber.join(later)).toBe(2);
  }),
);

it.effect("asks again after a failure", () =>
  Effect.gen(function* () {
    const share = makeSharing(10_000);
    expect(yield* Effect.flip(share("pod", Effect.fail("down")))).toBe("down");
    expect(yield* share("pod", Effect.succeed("up"))).toBe("up");
  }),
);
