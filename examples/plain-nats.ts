// Prints every Task's progress, from the start of the history. It uses the `nats` package and no code of Windlass.
//
//   NATS_URL=nats://127.0.0.1:4222 node examples/plain-nats.ts
import { connect } from "nats";

interface Event {
  subject: string;
  data: { event: string; done?: number; total?: number };
}

const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass } = process.env;
if (!servers) throw new Error("set NATS_URL");

const nats = await connect({ servers, user, pass, maxReconnectAttempts: -1 });
const consumer = await nats.jetstream().consumers.get("WINDLASS_EVENTS", { filterSubjects: "windlass.events.task.>" });
for await (const message of await consumer.consume()) {
  const { subject, data } = message.json<Event>();
  console.log(`${subject} ${data.event} ${data.done ?? 0}/${data.total ?? "?"}`);
}
