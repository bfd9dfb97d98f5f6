import { setTimeout as sleep } from "node:timers/promises";
import {
  type ConsumerMessages,
  DeliverPolicy,
  jetstream,
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
} from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import type { WindlassEvent } from "@windlass/api/event";
import { EVENT_STREAM, type EventFilter, eventSubject } from "@windlass/api/subjects";

export interface FollowOptions extends EventFilter {
  /** Begin with the history that the stream still holds. Default: only what happens from now on. */
  readonly replay?: boolean;
  readonly signal?: AbortSignal;
}

const RETRY_MS = 250;

const streamState = async (connection: NatsConnection) => {
  try {
    const { created, state } = await (
      await jetstreamManager(connection, { checkAPI: false })
    ).streams.info(EVENT_STREAM);
    return { created: Date.parse(created), last: state.last_seq };
  } catch (error) {
    if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) return undefined;
    throw error;
  }
};

/** The event in a message, or none. */
const parse = (text: string): Array<WindlassEvent> => {
  try {
    const event = JSON.parse(text) as WindlassEvent;
    return typeof event.data.object.name === "string" ? [event] : [];
  } catch {
    return [];
  }
};

/**
 * Follows events in the order in which they were stored. Once the promise resolves, no later event is missed, even
 * across a restart of NATS. It waits for the stream if no service has made it yet.
 */
export const follow = async (
  connection: NatsConnection,
  options: FollowOptions = {},
): Promise<AsyncGenerator<WindlassEvent>> => {
  const subject = eventSubject(options);
  const { signal } = options;
  let known = await streamState(connection);
  let position = options.replay ? 0 : (known?.last ?? 0);
  let messages: ConsumerMessages | undefined;
  const interrupt = (): void => messages?.stop();
  const isOver = (): boolean => signal?.aborted === true || connection.isClosed();

  const open = async (): Promise<ConsumerMessages | undefined> => {
    const state = await streamState(connection);
    if (!state) return undefined;
    // After NATS has been emptied the stream is a new one, and counts from 1 again.
    if (state.last < position || Math.abs(state.created - (known?.created ?? state.created)) > 100) position = 0;
    known = state;
    const start = {
      filter_subjects: subject,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: position + 1,
    };
    return (await jetstream(connection).consumers.get(EVENT_STREAM, start)).consume({
      abort_on_missing_resource: true,
    });
  };

  const reopenOnReconnect = async (): Promise<void> => {
    for await (const { type } of connection.status()) if (type === "reconnect" || type === "close") interrupt();
  };

  return (async function* () {
    signal?.addEventListener("abort", interrupt);
    void reopenOnReconnect();
    try {
      while (!isOver()) {
        try {
          messages = await open();
          if (isOver()) return;
          for await (const message of messages ?? []) {
            position = message.seq;
            yield* parse(message.string());
          }
        } catch (error) {
          if (error instanceof Error && /permission/i.test(error.message)) throw error;
        }
        if (!isOver()) await sleep(RETRY_MS);
      }
    } finally {
      signal?.removeEventListener("abort", interrupt);
      interrupt();
    }
  })();
};
