import { connect, type NatsConnection } from "@nats-io/transport-node";
import { connectOptions } from "@windlass/bus/connect-options";

/** Runs some work with a connection to the server that NATS_URL names. */
export const withNats = async <A>(work: (connection: NatsConnection) => Promise<A>): Promise<A> => {
  const options = connectOptions(process.env);
  const connection = await connect(options).catch((cause: Error) => {
    throw new Error(`NATS_URL: cannot connect to ${String(options.servers)}: ${cause.message}`, { cause });
  });
  try {
    return await work(connection);
  } finally {
    await connection.close();
  }
};
