// Prints every Task's progress, from the start of the history. It uses the `nats` package and no code of Windlass.
//
//   NATS_URL=nats://127.0.0.1:4222 node examples/plain-nats.ts
import { setTimeout as sleep } from "node:timers/promises";
import { AckPolicy, connect, ConsumerEvents, type ConsumerMessages, DeliverPolicy } from "nats";

interface Event {
  subject: string;
  data: { event: string; done?: number; total?: number };
}

const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass } = process.env;
if (!servers) throw new Error("set NATS_URL");

const nats = await connect({ servers, user, pass, maxReconnectAttempts: -1 });
let nextSequence = 1;

/** The consumer lives on one NATS server. If that server is lost, only the missing heartbeats tell us. */
const stopWhenSilent = async (messages: ConsumerMessages) => {
  for await (const { type } of await messages.status()) if (type === ConsumerEvents.HeartbeatsMissed) messages.stop();
};

const printUntilSilent = async () => {
  // NATS may place a consumer on a server that it has just lost, so each attempt makes a new one.
  const { consumers } = await nats.jetstreamManager({ checkAPI: false, timeout: 2_000 });
  const { name } = await consumers.add("WINDLASS_EVENTS", {
    filter_subject: "windlass.events.task.>",
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: nextSequence,
    ack_policy: AckPolicy.None,
  });
  const consumer = await nats.jetstream().consumers.get("WINDLASS_EVENTS", name);
  const messages = await consumer.consume({ expires: 4_000, idle_heartbeat: 2_000 });
  void stopWhenSilent(messages);
  for await (const message of messages) {
    const { subject, data } = message.json<Event>();
    console.log(`${subject} ${data.event} ${data.done ?? 0}/${data.total ?? "?"}`);
    nextSequence = message.seq + 1;
  }
};

while (!nats.isClosed()) {
  await printUntilSilent().catch((error: unknown) => console.error(`trying again after ${String(error)}`));
  await sleep(1_000);
}
