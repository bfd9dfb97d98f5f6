import type { NatsConnection } from "@nats-io/transport-node";
import { eventSubject } from "@windlass/api/subjects";
import type { EventData, ObjectRef, WindlassEvent } from "./event.ts";
import { orderedMessages } from "./messages.ts";
import { parseEvent } from "./parse.ts";

export type Outcome = "succeeded" | "failed" | "cancelled" | "deleted";

const OUTCOMES = new Map<string, Outcome>([
  ["succeeded", "succeeded"],
  ["collected", "succeeded"],
  ["retired", "succeeded"],
  ["failed", "failed"],
  ["cancelled", "cancelled"],
  ["deleted", "deleted"],
]);

/** How an event ends its object's work, if it does. A Plan can begin again afterwards. */
export const outcomeOf = ({ event, phase = "" }: EventData): Outcome | undefined => {
  if (phase === "Released" && (event === "released" || event === "snapshot")) return "cancelled";
  return OUTCOMES.get(event === "snapshot" ? phase.toLowerCase() : event);
};

export interface Finish {
  readonly outcome: Outcome;
  readonly event: WindlassEvent;
}

export interface FinishOptions {
  /** Rejects the wait, with the signal's reason. `AbortSignal.timeout` makes a deadline. */
  readonly signal?: AbortSignal;
  /** Hears each of the object's events, from its first. */
  readonly onEvent?: (event: WindlassEvent) => void;
}

/**
 * Waits until an object has finished, and returns at once if it has already. Without `uid` the latest object of that
 * name counts, so give the UID of one that you have just created.
 */
export const untilFinished = async (
  connection: NatsConnection,
  { kind, namespace, name, uid }: Omit<ObjectRef, "uid"> & { readonly uid?: string },
  { signal, onEvent }: FinishOptions = {},
): Promise<Finish> => {
  if (!kind || !namespace || !name) throw new RangeError("an object needs a kind, a namespace and a name");
  let finish: Finish | undefined;
  for await (const message of await orderedMessages(connection, eventSubject({ kind, namespace, name }), {
    replay: true,
    signal,
  })) {
    const event = parseEvent(message.string());
    if (event && (uid === undefined || event.data.object.uid === uid)) {
      onEvent?.(event);
      const outcome = outcomeOf(event.data);
      const isClearedAway = outcome === "deleted" && finish?.event.data.object.uid === event.data.object.uid;
      if (!isClearedAway) finish = outcome && { outcome, event };
    }
    // An end in the history counts only if nothing has begun since.
    if (finish && message.info.pending === 0) return finish;
  }
  signal?.throwIfAborted();
  throw new Error(`the connection closed before ${kind} ${namespace}/${name} had finished`);
};
