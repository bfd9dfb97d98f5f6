import { type JournalEntry, toCloudEvent, type Transition } from "@windlass/api/event";
import type { ObjectRef } from "@windlass/api/kind";
import { Bus } from "@windlass/bus/bus";
import { backoffMs } from "@windlass/kube/backoff";
import * as Effect from "effect/Effect";
import * as FiberSet from "effect/FiberSet";
import * as Semaphore from "effect/Semaphore";
import { bounded } from "./journal.ts";
import { counter, gauge } from "./metrics.ts";
import { Replica } from "./replica.ts";

/** An object's state in brief, for snapshot events. */
export type Summary = Omit<Transition, "event">;

/** One object's events on their way out, one at a time and in order. */
interface Lane {
  readonly object: ObjectRef;
  /** The last sequence known to be on the stream. Undefined until the stream has been asked. */
  published: number | undefined;
  pending: Array<JournalEntry>;
  summary: Summary;
  busy: boolean;
  closed: boolean;
}

export interface Publisher {
  /** Hands over transitions that are recorded in status. Those already on the stream are passed over. */
  readonly offer: (object: ObjectRef, entries: ReadonlyArray<JournalEntry>, summary: Summary) => void;
  /** Says that the object is new, so the stream need not be asked about it. */
  readonly begin: (object: ObjectRef) => void;
  /** Drops what is known of an object, once its pending events are out. */
  readonly forget: (uid: string) => void;
  readonly published: (uid: string) => number;
}

const MAX_PENDING = 2_000;
const MAX_IN_FLIGHT = 64;

const countPublished = counter("windlass_events_published_total", "Events stored on the stream.");
const setBacklog = gauge("windlass_events_pending", "Recorded transitions that are not on the stream yet.");

/** Publishes beside the passes, never within one, so that work goes on while NATS is away and events catch up later. */
export const makePublisher = Effect.fnUntraced(function* (kind: string, onFlushed: (object: ObjectRef) => void) {
  const bus = yield* Bus;
  const { events, idleChecks, samplers } = yield* Replica;
  const run = yield* FiberSet.makeRuntime<never>();
  const slots = yield* Semaphore.make(MAX_IN_FLIGHT);
  const lanes = new Map<string, Lane>();
  const backlog = () => lanes.values().reduce((sum, lane) => sum + lane.pending.length, 0);
  idleChecks.push(() => !bus.isConnected || backlog() === 0);
  samplers.push(Effect.suspend(() => setBacklog(backlog(), { kind })));
  bus.onConnect(() => lanes.forEach((lane) => (lane.published = undefined)));

  const publishNext = Effect.fnUntraced(function* (lane: Lane) {
    const newest = lane.pending.at(-1);
    const published = (lane.published ??= yield* events.lastSequence(lane.object, newest && bounded(newest)));
    lane.pending = lane.pending.filter((entry) => entry.sequence > published);
    const next = lane.pending[0];
    if (!next) return;
    // An entry leaves the journal once some replica has published it, so only an answer from after `next` shows a gap.
    if (next.sequence > published + 1) {
      const latest = yield* events.lastSequence(lane.object);
      if (latest > published) return void (lane.published = latest);
    }
    const entry =
      next.sequence === published + 1
        ? next
        : {
            ...lane.summary,
            event: "snapshot",
            sequence: next.sequence - 1,
            missedFrom: published + 1,
            time: next.time,
            reason: "EventsMissed",
            message: `events ${published + 1} to ${next.sequence - 1} are lost; this is the object's present state`,
          };
    // An entry may have been written by hand, and one that NATS refuses would hold up all that follow it.
    yield* events.publish(toCloudEvent(lane.object, bounded(entry)));
    lane.published = entry.sequence;
    if (lane.pending[0] === entry) lane.pending.shift();
    yield* countPublished({ kind, event: entry.event });
  });

  const drain = Effect.fnUntraced(function* (lane: Lane) {
    let failures = 0;
    while (lane.pending.length > 0) {
      yield* bus.connected;
      yield* publishNext(lane).pipe(
        slots.withPermits(1),
        Effect.catch((error) => {
          lane.published = undefined;
          const report = ++failures === 3 ? Effect.logWarning(`cannot publish events: ${error.message}`) : Effect.void;
          return Effect.andThen(report, Effect.sleep(backoffMs(failures, 50, 5_000)));
        }),
      );
    }
    lane.busy = false;
    if (lane.closed) lanes.delete(lane.object.uid);
    else onFlushed(lane.object);
  });

  const laneOf = (object: ObjectRef): Lane => {
    const lane = lanes.get(object.uid) ?? {
      object,
      published: undefined,
      pending: [],
      summary: {},
      busy: false,
      closed: false,
    };
    lanes.set(object.uid, lane);
    lane.closed = false;
    return lane;
  };

  const publisher: Publisher = {
    offer: (object, entries, summary) => {
      const lane = laneOf(object);
      const known = lane.pending.at(-1)?.sequence ?? lane.published ?? 0;
      const fresh = entries.filter((entry) => entry.sequence > known);
      if (fresh.length === 0) return;
      // A jump means that another replica has recorded, and probably published, what lies between.
      if (lane.pending.length === 0 && fresh[0]?.sequence !== known + 1) lane.published = undefined;
      lane.pending = [...lane.pending, ...fresh].slice(-MAX_PENDING);
      lane.summary = summary;
      if (lane.busy) return;
      lane.busy = true;
      run(drain(lane));
    },
    begin: (object) => void (laneOf(object).published ??= 0),
    forget: (uid) => {
      const lane = lanes.get(uid);
      if (lane?.busy) lane.closed = true;
      else lanes.delete(uid);
    },
    published: (uid) => lanes.get(uid)?.published ?? 0,
  };
  return publisher;
});
