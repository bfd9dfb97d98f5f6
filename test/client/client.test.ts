import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Heartbeats } from "@windlass/api/pilot";
import { followDurably } from "@windlass/client/durable";
import { untilFinished } from "@windlass/client/finish";
import { follow } from "@windlass/client/follow";
import { sendHeartbeat } from "@windlass/client/heartbeat";
import * as Schema from "effect/Schema";
import { describe, expect, it, onTestFinished } from "vitest";
import { useNats } from "../support/nats.ts";

const root = resolve(import.meta.dirname, "../..");
const nats = useNats();

const consumer = async () => {
  const connection = await connect({ servers: nats.url, maxReconnectAttempts: -1, reconnectTimeWait: 50 });
  onTestFinished(() => connection.close());
  return connection;
};

const collect = (events) => {
  const seen = [];
  void (async () => {
    for await (const { data } of events) seen.push(`${data.object.name} ${data.event}`);
  })();
  return seen;
};

describe("follow", () => {
  it("filters, replays on request, and takes no name for a wildcard", async () => {
    await nats.tell("Task/filter/a.b", "started");
    const connection = await consumer();
    const filters = [{ name: "a.b", replay: true }, { kind: "Plan" }, { name: "*" }, {}];
    const seen = [];
    for (const filter of filters) seen.push(collect(await follow(connection, { namespace: "filter", ...filter })));
    await nats.tell("Task/other/a.b", "started");
    await nats.tell("Task/filter/a.b", "failed");
    await nats.tell("Plan/filter/os", "resolved");
    await expect
      .poll(() => seen)
      .toEqual([["a.b started", "a.b failed"], ["os resolved"], [], ["a.b failed", "os resolved"]]);
    await expect(follow(connection, { name: "" })).rejects.toThrow(/cannot be empty/);
  });

  it("passes unknown kinds, events and fields through, and skips what is no event", async () => {
    await jetstream(nats.connection).publish("windlass.events.ship.future.x.noise", "{not json");
    const sent = await nats.tell("Ship/future/x", "launched", { knots: { top: 9 } });
    const events = await follow(await consumer(), { namespace: "future", replay: true });
    expect((await events.next()).value).toEqual(sent);
  });
});

describe("followDurably", () => {
  it("resumes at the event that it had not finished, and drops a duplicate from before the restart", async () => {
    const first = await nats.tell("Task/resume/t", "one");
    await nats.tell("Task/resume/t", "two");
    const options = { namespace: "resume", replay: true };
    const before = await consumer();
    for await (const { data } of await followDurably(before, "resume", options)) if (data.event === "two") break;
    await before.drain();
    await nats.store(first);
    await nats.tell("Task/resume/t", "three");
    const seen = collect(await followDurably(await consumer(), "resume", options));
    await expect.poll(() => seen).toEqual(["t two", "t three"]);
  });

  it("refuses a bad name, and a name that has another filter", async () => {
    const connection = await consumer();
    await expect(followDurably(connection, "a.b")).rejects.toThrow(/^durable: use/);
    await followDurably(connection, "taken", { kind: "Task" });
    await expect(followDurably(connection, "taken", { kind: "Plan" })).rejects.toThrow(/taken exists with the filter/);
  });

  it("goes on, as follow does, after NATS has restarted and after it has been emptied", async () => {
    const connection = await consumer();
    const seen = [
      collect(await followDurably(connection, "restart", { namespace: "restart" })),
      collect(await follow(connection, { namespace: "restart" })),
    ];
    const expected = [];
    for (const [event, restart] of Object.entries({ one: undefined, two: {}, three: { emptyStore: true } })) {
      if (restart) await nats.restart(restart);
      await nats.tell("Task/restart/t", event);
      expected.push(`t ${event}`);
      await expect.poll(() => seen).toEqual([expected, expected]);
    }
  });
});

describe("untilFinished", () => {
  const ref = (kind, name, uid) => ({ kind, namespace: "finish", name, uid });

  it("knows the outcome of a Task that has since been cleared away, and tells namesakes apart", async () => {
    for (const event of ["failed", "deleted"]) await nats.tell("Task/finish/t/old", event);
    expect((await untilFinished(nats.connection, ref("Task", "t"))).outcome).toBe("failed");
    const waiting = untilFinished(nats.connection, ref("Task", "t", "new"));
    await nats.tell("Task/finish/t/new", "succeeded");
    expect((await waiting).outcome).toBe("succeeded");
  });

  it("does not take a Plan's earlier rollout for the present one", async () => {
    for (const event of ["succeeded", "resolved"]) await nats.tell("Plan/finish/os", event);
    const heard = [];
    const waiting = untilFinished(nats.connection, ref("Plan", "os"), { onEvent: (event) => heard.push(event) });
    await expect.poll(() => heard.length).toBe(2);
    await nats.tell("Plan/finish/os", "failed", { reason: "JobFailed" });
    expect(await waiting).toMatchObject({ outcome: "failed", event: { data: { reason: "JobFailed" } } });
  });

  it("gives up with the signal's reason", () =>
    expect(
      untilFinished(nats.connection, ref("Task", "never"), { signal: AbortSignal.timeout(50) }),
    ).rejects.toMatchObject({ name: "TimeoutError" }));
});

it("sendHeartbeat sends what pilot-sync's schema accepts, and nothing else", async () => {
  const heard = nats.connection.subscribe(Heartbeats.subject, { max: 1 });
  const beat = { namespace: "db", pod: "db-0", podUid: "u", healthy: true };
  await expect(sendHeartbeat(nats.connection, { ...beat, podUid: undefined })).rejects.toThrow("podUid: missing");
  await expect(sendHeartbeat(nats.connection, { ...beat, data: { bytes: 0.5 } })).rejects.toThrow(/^data.bytes/);
  await sendHeartbeat(nats.connection, { ...beat, message: "x".repeat(999) });
  const [message] = await Array.fromAsync(heard);
  expect(Schema.decodeUnknownSync(Heartbeats.message)(message.json())).toEqual({ ...beat, message: "x".repeat(256) });
});

describe("the examples", () => {
  const start = (name, env) => {
    const program = nats.spawn([process.execPath, join(root, "examples", name)], env);
    onTestFinished(() => void program.child.kill());
    return program;
  };

  it("plain-nats prints a Task's progress", async () => {
    await nats.tell("Task/plain/t", "pod-succeeded", { done: 1, total: 3 });
    const program = start("plain-nats.ts");
    await expect.poll(() => program.stdout + program.stderr).toContain("plain/t pod-succeeded 1/3\n");
  });

  it("failure-webhook posts each failure, through a refusal and its own restart", async () => {
    const posted = [];
    let requests = 0;
    const server = createServer(async (request, response) => {
      const { text } = await json(request);
      if (++requests > 1) posted.push(text);
      response.writeHead(requests > 1 ? 200 : 503).end();
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const env = { WEBHOOK_URL: `http://127.0.0.1:${server.address().port}/` };

    const first = start("failure-webhook.ts", env);
    await expect.poll(() => first.stdout + first.stderr).toContain("following");
    await nats.tell("Task/hook/t", "started");
    await nats.tell("Task/hook/t", "pod-failed", { message: "exit code 3" });
    const { consumers } = await jetstreamManager(nats.connection);
    await expect
      .poll(() => consumers.info("WINDLASS_EVENTS", "failure-webhook"))
      .toMatchObject({ num_pending: 0, num_ack_pending: 0 });
    first.child.kill();
    await first.exit;
    await nats.tell("Plan/hook/os", "node-failed", { reason: "JobFailed" });
    start("failure-webhook.ts", env);
    await expect
      .poll(() => posted)
      .toEqual(["Task hook/t: pod-failed: exit code 3", "Plan hook/os: node-failed: JobFailed"]);
  });

  it("the manual's program type-checks and runs against the packed client, with no Effect beside it", async () => {
    const folder = mkdtempSync(join(tmpdir(), "windlass-consumer-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    execFileSync(process.execPath, [join(root, "scripts/pack-client.ts"), folder]);
    const [tarball] = readdirSync(folder);
    const installed = join(folder, "node_modules/@windlass/client");
    mkdirSync(installed, { recursive: true });
    execFileSync("tar", ["-xzf", join(folder, tarball), "-C", installed, "--strip-components=1"]);
    for (const scope of ["@nats-io", "@types"])
      symlinkSync(join(root, "node_modules", scope), join(folder, "node_modules", scope));
    const [, source] = /```ts\n(.*?)```/s.exec(readFileSync(join(root, "docs/events.md"), "utf8"));
    writeFileSync(join(folder, "main.mts"), source);
    const flags = "--noEmit --strict --module nodenext --target esnext --types node main.mts".split(" ");
    execFileSync(join(root, "node_modules/.bin/tsc"), flags, { cwd: folder, stdio: "inherit" });

    await nats.tell("Task/shop/bounce", "succeeded", { done: 3, total: 3 });
    const program = nats.spawn([process.execPath, join(folder, "main.mts")]);
    await program.exit;
    expect(program.stdout + program.stderr).toBe("succeeded 3 of 3\noutcome: succeeded\n");
  });
});
