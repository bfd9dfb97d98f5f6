// Prints every Task's progress, from the start of the history. It uses the `nats` package and no code of Windlass.
//
//   NATS_URL=nats://127.0.0.1:4222 node examples/plain-nats.ts
import { setTimeout as sleep } from "node:timers/promises";
import { connect, ConsumerEvents, type ConsumerMessages } from "nats";

interface Event {
  subject: string;
  data: { event: string; done?: number; total?: number };
}

const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass } = process.env;
if (!servers) throw new Error("set NATS_URL");

const nats = await connect({ servers, user, pass, maxReconnectAttempts: -1 });
let nextSequence = 1;

/** An ordered consumer lives on one NATS server. If that server is lost, only the missing heartbeats tell us. */
const stopWhenSilent = async (messages: ConsumerMessages) => {
  for await (const { type } of await messages.status()) if (type === ConsumerEvents.HeartbeatsMissed) messages.stop();
};

const printUntilSilent = async () => {
  const from = { filterSubjects: "windlass.events.task.>", opt_start_seq: nextSequence };
  const consumer = await nats.jetstream().consumers.get("WINDLASS_EVENTS", from);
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
