import type { AddressInfo } from "node:net";
import type { NatsConnection } from "@nats-io/transport-node";
import { follow } from "@windlass/client/follow";
import { Command, Flag } from "effect/cli";
import { action } from "../action.ts";
import { withNats } from "../nats.ts";
import { Feed } from "../ui/feed.ts";
import { servePage } from "../ui/server.ts";

const port = Flag.Int("port").pipe(
  Flag.withDescription("The port on 127.0.0.1. 0 picks a free one. Default: 8642."),
  Flag.filter(
    (number) => number >= 0 && number <= 65_535,
    () => "a port from 0 to 65535",
  ),
  Flag.withDefault(8642),
);

const trackConnection = async (connection: NatsConnection, feed: Feed): Promise<void> => {
  for await (const { type } of connection.status()) {
    if (type === "disconnect" || type === "reconnect") feed.setConnected(type === "reconnect");
  }
};

export const ui = Command.make("ui", { port }, (flags) =>
  action((signal) =>
    withNats(async (connection) => {
      const feed = new Feed();
      void trackConnection(connection, feed);
      const events = await follow(connection, { replay: true, signal });
      const server = await servePage(feed, flags.port);
      try {
        console.log(`The timeline is at http://127.0.0.1:${(server.address() as AddressInfo).port}/ until Ctrl-C.`);
        for await (const event of events) feed.add(event);
        throw new Error("NATS has closed the connection for good");
      } finally {
        server.close().closeAllConnections();
      }
    }),
  ),
).pipe(
  Command.withDescription(
    "Serve a live, read-only timeline on loopback. It reads NATS_URL, and needs no access to the cluster.",
  ),
);
