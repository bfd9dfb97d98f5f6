import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { toCloudEvent } from "@windlass/api/event";
import { EVENT_STREAM, EVENT_SUBJECTS, eventSubject } from "@windlass/api/subjects";
import { startKeeper } from "@windlass/lab/keeper";
import { startNats } from "@windlass/lab/nats";
import { loopbackNetwork } from "@windlass/lab/network";
import { afterAll, beforeAll } from "vitest";

/** Gives the enclosing suite a nats-server with the event stream, and no cluster. */
export const useNats = () => {
  let keeper;
  const sequences = new Map();
  const open = async () => {
    nats.connection = await connect({ servers: nats.url, maxReconnectAttempts: -1 });
    const { streams } = await jetstreamManager(nats.connection);
    await streams.add({ name: EVENT_STREAM, subjects: [EVENT_SUBJECTS] });
  };
  const nats = {
    url: undefined,
    server: undefined,
    connection: undefined,

    /** Stores an event without a message id, so that a second call makes a duplicate. */
    store: (event) =>
      jetstream(nats.connection).publish(
        eventSubject({ ...event.data.object, event: event.data.event }),
        JSON.stringify(event),
      ),

    /** Stores the next event of the object `Kind/namespace/name[/uid]`, and gives it. */
    async tell(path, event, fields = {}) {
      const [kind, namespace, name, uid = path] = path.split("/");
      const sequence = (sequences.get(uid) ?? 0) + 1;
      sequences.set(uid, sequence);
      const made = toCloudEvent(
        { kind, namespace, name, uid },
        { event, sequence, time: new Date().toISOString(), ...fields },
      );
      await nats.store(made);
      return made;
    },

    /** Kills the server, runs `whileDown`, and starts it again. */
    async restart({ emptyStore = false, whileDown = async () => {} } = {}) {
      await nats.connection.close();
      await nats.server.stop();
      await whileDown();
      await nats.server.start({ emptyStore });
      await open();
    },

    /** Starts a program that has NATS_URL and no kubeconfig, and collects what it prints. */
    spawn(argv, env = {}) {
      const child = keeper.spawn(argv, { ...keeper.env, NATS_URL: nats.url, ...env });
      const program = { child, stdout: "", stderr: "", exit: new Promise((resolve) => child.on("close", resolve)) };
      for (const name of ["stdout", "stderr"])
        child[name].setEncoding("utf8").on("data", (text) => (program[name] += text));
      return program;
    },
  };

  beforeAll(async () => {
    keeper = await startKeeper(() => {});
    nats.server = await startNats(keeper, loopbackNetwork);
    nats.url = `nats://127.0.0.1:${nats.server.port}`;
    await open();
  });
  afterAll(async () => {
    await nats.connection?.close();
    await keeper?.stop();
  });
  return nats;
};
