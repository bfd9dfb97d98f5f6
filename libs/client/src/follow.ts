import type { NatsConnection } from "@nats-io/transport-node";
import { eventSubject } from "@windlass/api/subjects";
import type { EventFilter, WindlassEvent } from "./event.ts";
import { orderedMessages } from "./messages.ts";
import { parseEvent } from "./parse.ts";

export interface FollowOptions extends EventFilter {
  /** Begin with the history that the stream still holds. Default: only what happens from now on. */
  readonly replay?: boolean;
  readonly signal?: AbortSignal;
}

/**
 * Follows events in the order in which they were stored. Once the promise resolves, no later event is missed, even
 * across a restart of NATS. It waits for the stream if no service has made it yet.
 */
export const follow = async (
  connection: NatsConnection,
  options: FollowOptions = {},
): Promise<AsyncGenerator<WindlassEvent>> => {
  const messages = await orderedMessages(connection, eventSubject(options), options);
  return (async function* () {
    for await (const message of messages) {
      const event = parseEvent(message.string());
      if (event) yield event;
    }
  })();
};
