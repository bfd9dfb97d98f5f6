import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { toCloudEvent } from "@windlass/api/event";
import { EVENT_STREAM, EVENT_SUBJECTS, eventSubject } from "@windlass/api/subjects";
import { follow } from "@windlass/client/follow";
import { waitFor } from "@windlass/lab/wait-for";
import { expect, it, onTestFinished } from "vitest";
import { startThreeNats } from "../faults/nats.ts";

const object = { kind: "Task", namespace: "default", name: "roll", uid: "u" };

const open = async (servers) => {
  const connection = await connect({ servers, maxReconnectAttempts: -1, reconnectTimeWait: 50 });
  onTestFinished(() => connection.close());
  return connection;
};

/** Each reads the history through one server, and calls `hear` with the `done` of every event. */
const READERS = {
  async follow(url, hear) {
    const events = await follow(await open(url), { replay: true });
    void (async () => {
      for await (const { data } of events) hear(data.done);
    })();
  },
  "the example plain-nats"(url, hear) {
    const example = resolve(import.meta.dirname, "../../examples/plain-nats.ts");
    const child = spawn(process.execPath, [example], { env: { NATS_URL: url }, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void child.kill());
    createInterface(child.stdout).on("line", (line) => hear(parseInt(line.split(" ").at(-1))));
  },
};

it.for(Object.keys(READERS))("%s goes on when the server that holds only its consumer is lost", async (reader) => {
  const nats = await startThreeNats();
  onTestFinished(nats.close);
  const admin = await open(nats.url.split(","));
  const { streams, consumers } = await jetstreamManager(admin);
  await waitFor("the stream", () => streams.add({ name: EVENT_STREAM, subjects: [EVENT_SUBJECTS], num_replicas: 3 }));
  const publish = (sequence) => {
    const event = toCloudEvent(object, { event: "started", sequence, done: sequence, time: new Date().toISOString() });
    const subject = eventSubject({ ...object, event: "started" });
    const options = { msgID: event.id, timeout: 1_000 };
    return waitFor("the event to be stored", () => jetstream(admin).publish(subject, JSON.stringify(event), options));
  };
  await publish(1);

  // NATS places a consumer at random, so readers are added until one has it on another server than its connection.
  const [url] = nats.url.split(",");
  const { server_name: near } = (await open(url)).info;
  const heard = [];
  const elsewhere = await waitFor("a consumer on another server", async () => {
    const own = [];
    heard.push(own);
    await READERS[reader](url, (done) => own.push(done));
    await waitFor("the first event", () => own.length > 0);
    const hosts = (await consumers.list(EVENT_STREAM).next()).map(({ cluster }) => cluster.leader);
    return hosts.find((host) => host !== near);
  });

  await nats.named(elsewhere).stop();
  await publish(2);
  await expect.poll(() => heard).toEqual(heard.map(() => [1, 2]));
});
