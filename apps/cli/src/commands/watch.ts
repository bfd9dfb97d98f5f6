import { connect } from "@nats-io/transport-node";
import { connectOptions } from "@windlass/bus/connect-options";
import { follow } from "@windlass/client/follow";
import { Command } from "effect/cli";
import { action } from "../action.ts";
import { eventLine } from "../event-line.ts";
import { switchFlag } from "../flags.ts";

const flags = {
  json: switchFlag("json", "Print one CloudEvent a line."),
  all: switchFlag("all", "Replay the history first."),
};

export const watch = Command.make("watch", flags, ({ json, all }) =>
  action(async (signal) => {
    const options = connectOptions(process.env);
    const connection = await connect(options).catch((cause: Error) => {
      throw new Error(`NATS_URL: cannot connect to ${String(options.servers)}: ${cause.message}`, { cause });
    });
    try {
      for await (const event of await follow(connection, { replay: all, signal })) {
        console.log(json ? JSON.stringify(event) : eventLine(event));
      }
      return 0;
    } finally {
      await connection.close();
    }
  }),
).pipe(Command.withDescription("Follow events. It reads NATS_URL, and needs no access to the cluster."));
