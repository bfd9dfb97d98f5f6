import { it } from "@effect/vitest";
import { Bus } from "@windlass/bus/bus";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import { expect } from "vitest";
import { makePublisher } from "./publisher.ts";
import { Replica } from "./replica.ts";

const object = { kind: "Task", namespace: "ns", name: "t", uid: "u" };
const entry = (sequence) => ({ event: "pod-started", sequence, time: "2026-01-01T00:00:00.000Z" });

/** Offers entry 3 and then entry 6, while a stand-in for the stream gives these answers on how far it has come. */
const publishedAfter = Effect.fnUntraced(function* (answers) {
  const published = [];
  const [answered, flushed] = [yield* Deferred.make(), yield* Deferred.make()];
  const events = {
    lastSequence: () => Effect.map(Deferred.await(answered), () => answers.shift()),
    publish: ({ data }) => Effect.sync(() => published.push(`${data.event} ${data.sequence}`)),
  };
  const publisher = yield* makePublisher("Task", () => Deferred.doneUnsafe(flushed, Effect.void)).pipe(
    Effect.provideService(Bus, { connected: Effect.void, onConnect() {} }),
    Effect.provideService(Replica, { events, idleChecks: [], samplers: [] }),
  );
  publisher.offer(object, [entry(3)], {});
  publisher.offer(object, [entry(6)], {});
  yield* Deferred.succeed(answered, undefined);
  yield* Deferred.await(flushed);
  return published;
});

it.effect("tells of no gap that another replica has filled since the stream was asked", () =>
  Effect.map(publishedAfter([3, 5]), (published) => expect(published).toEqual(["pod-started 6"])),
);

it.effect("tells of a gap that is still there", () =>
  Effect.map(publishedAfter([3, 3]), (published) => expect(published).toEqual(["snapshot 5", "pod-started 6"])),
);
