import { once } from "node:events";
import { text } from "node:stream/consumers";
import { crdOf } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";
import { TaskKind } from "@windlass/api/task";
import { writeVerbs } from "@windlass/lab/audit";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { useCluster, WINDLASS } from "../support/cluster.ts";
import { condition, podUids, until } from "../support/objects.ts";
import { restartJob, untilEnded, untilWaiting } from "../support/tasks.ts";
import { httpWorkload } from "../task/support.ts";

const cluster = useCluster({ kind: "simulated", nodes: 3, audit: true, services: ["task", "pilot-sync"] });

const windlass = async (args, env) => {
  const child = cluster.lab.spawn(process.execPath, [WINDLASS, ...args], env);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, code };
};
const isComplete = (task) => {
  const events = cluster.eventsOf(task);
  return events.at(-1)?.event === "succeeded" && events.every(({ sequence }, index) => sequence === index + 1);
};

describe("a service", () => {
  it("serves its probes and metrics, and logs JSON", async () => {
    const { task } = cluster.services;
    expect([(await task.probe("/healthz")).status, (await task.probe("/readyz")).status]).toEqual([200, 200]);
    expect(await cluster.metric("task", "windlass_nats_connected")).toBe(1);
    expect(await cluster.metric("task", "process_resident_memory_bytes")).toBeGreaterThan(0);
    for (const line of task.lines)
      expect(JSON.parse(line)).toMatchObject({ service: "task", level: expect.any(String) });
  });

  it.each([
    [{ WINDLASS_PORT: "eighty", WINDLASS_LOG_LEVEL: "loud" }, /WINDLASS_PORT: expected.*"eighty".*WINDLASS_LOG_LEVEL/],
    [{ NATS_URL: "http://127.0.0.1" }, /NATS_URL: expected nats:/],
    [{ KUBECONFIG: "/no/such/file" }, /KUBECONFIG: no such file/],
    [{ KUBECONFIG: "" }, /KUBECONFIG: not set/],
  ])("does not start with %j, and names the setting", async (env, message) => {
    expect(await windlass(["run", "task"], env)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  it("reports a malformed object, goes on with the others, and recovers once it is mended", async (context) => {
    const { api } = cluster;
    const { create, run, job } = await httpWorkload(cluster, context);
    // An object stored under an older, laxer CRD.
    const lax = crdOf(TaskKind);
    lax.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.podTimeout = { type: "string" };
    await api.apply(lax);
    let malformed;
    await expect.poll(async () => (malformed = await create({ jobs: [job()], podTimeout: "a while" }))).toBeDefined();
    await api.apply(crdOf(TaskKind));
    const stalled = await until(api, malformed, (task) => condition(task, "Stalled"));
    expect(condition(stalled, "Stalled")).toMatchObject({
      reason: "Malformed",
      message: expect.stringContaining("spec.podTimeout"),
    });
    expect((await run({ jobs: [job()] })).status.phase).toBe("Succeeded");
    await api.patch(malformed, { spec: { podTimeout: "1m" } });
    await until(api, malformed, (task) => task.status.phase === "Succeeded" && !condition(task, "Stalled"));
  });

  it("finishes and records the step under way on SIGTERM, and exits with 0", async (context) => {
    const { create, job, server, hold } = await httpWorkload(cluster, context);
    const release = hold();
    const task = await create({ jobs: [job()] });
    await expect.poll(server.called).toEqual(["db-0"]);
    const leaving = cluster.services.task;
    const exited = leaving.stop();
    await expect.poll(async () => (await leaving.probe("/readyz")).status).toBe(503);
    release();
    expect(await exited).toBe(0);
    expect(server.called()).toEqual(["db-0"]);
    await cluster.start("task");
    expect((await untilEnded(cluster.api, task)).status).toMatchObject({ phase: "Succeeded", succeeded: 3 });
    expect(server.called()).toEqual(["db-0", "db-1", "db-2"]);
    await expect.poll(() => isComplete(task)).toBe(true);
  });

  it("after SIGKILL repeats an idempotent step, and reports any other as unknown", async (context) => {
    const cases = await Promise.all(
      [true, false].map(async (idempotent) => {
        const { create, job, server, hold } = await httpWorkload(cluster, context);
        const release = hold();
        const task = await create({ jobs: [job("ping", { idempotent })] });
        await expect.poll(server.called).toEqual(["db-0"]);
        return { task, server, release };
      }),
    );
    await cluster.services.task.stop("SIGKILL");
    for (const { release } of cases) release();
    await cluster.start("task");
    const [repeated, unknown] = await Promise.all(cases.map(({ task }) => untilEnded(cluster.api, task)));
    expect(cases.map(({ server }) => server.called())).toEqual([
      ["db-0", "db-0", "db-1", "db-2"],
      ["db-0", "db-1", "db-2"],
    ]);
    expect(repeated.status.phase).toBe("Succeeded");
    expect(unknown.status).toMatchObject({
      succeeded: 2,
      failed: 1,
      message: expect.stringContaining("outcome is unknown"),
    });
  });

  it("writes nothing, and publishes nothing again, when it starts on objects that have converged", async (context) => {
    const { run, job } = await httpWorkload(cluster, context);
    const task = await run({ jobs: [job()] });
    await expect.poll(() => isComplete(task)).toBe(true);
    await cluster.services.task.stop();
    const since = new Date();
    await cluster.start("task");
    const count = (await cluster.api.list("/apis/windlass.ops/v1alpha1/tasks")).length;
    await expect.poll(() => cluster.metric("task", "windlass_reconcile_total")).toBeGreaterThanOrEqual(count);
    await expect.poll(() => cluster.metric("task", "windlass_events_pending")).toBe(0);
    expect(await cluster.lab.requests({ userAgent: "windlass-task", verbs: writeVerbs, since })).toEqual([]);
    expect(await cluster.metric("task", "windlass_events_published_total")).toBe(0);
  });
});

describe("the command", () => {
  it("prints CRDs whose every field is described, and that kubectl can explain", async () => {
    const { stdout } = await windlass(["crds"]);
    const crds = parseAllDocuments(stdout).map((document) => document.toJS());
    expect(crds.map(({ spec }) => spec.names.kind)).toEqual(KINDS.map(({ kind }) => kind));
    const undescribed = (schema, path) => [
      ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
        ...(field.description ? [] : [`${path}.${name}`]),
        ...undescribed(field, `${path}.${name}`),
      ]),
      ...[schema.items, schema.additionalProperties].flatMap((inner) => (inner ? undescribed(inner, path) : [])),
    ];
    expect(crds.flatMap(({ spec }) => undescribed(spec.versions[0].schema.openAPIV3Schema, spec.names.kind))).toEqual(
      [],
    );
    await expect
      .poll(() => cluster.lab.kubectl("explain", "task.spec.jobs.args.argv"))
      .toContain("No shell is implied");
    expect(await cluster.lab.kubectl("get", "windlass", "-A")).toMatch(/PHASE +PROGRESS +SUCCEEDED/);
  });

  it("replays the history with watch --all --json, as CloudEvents", async () => {
    const child = cluster.lab.spawn(process.execPath, [WINDLASS, "watch", "--all", "--json"]);
    let output = "";
    child.stdout.on("data", (chunk) => (output += chunk));
    await expect.poll(() => output.split("\n").length).toBeGreaterThan(3);
    child.kill();
    expect(JSON.parse(output.split("\n")[0])).toEqual(cluster.events[0]);
    expect(cluster.events[0]).toMatchObject({
      specversion: "1.0",
      source: "/windlass/task",
      type: expect.stringMatching(/^ops\.windlass\.task\./),
    });
  });
});

describe("an outage", () => {
  it("of NATS holds disruptive steps only, and events catch up across a restart of the service", async (context) => {
    const { api } = cluster;
    const { create, job, namespace } = await httpWorkload(cluster, context);
    const before = await podUids(api, namespace);
    await cluster.lab.nats.stop();
    const task = await create({ jobs: [job(), restartJob()] });
    const { status } = await untilWaiting(api, task, /NATS is not connected/);
    expect(status).toMatchObject({ phase: "Waiting", jobs: [{ phase: "Succeeded" }, { succeeded: 0 }] });
    await cluster.services.task.stop("SIGKILL");
    await cluster.start("task");
    expect(await podUids(api, namespace)).toEqual(before);

    await cluster.lab.nats.start();
    expect((await untilEnded(api, task)).status.succeeded).toBe(3);
    await expect.poll(() => isComplete(task)).toBe(true);
  });

  it("that empties NATS loses history alone, and a snapshot says so", async (context) => {
    const { create, job, hold, server } = await httpWorkload(cluster, context);
    const first = hold(({ pod }) => pod === "db-0");
    const task = await create({ jobs: [job()] });
    await expect.poll(() => cluster.eventsOf(task).length).toBe(3);
    await expect.poll(() => cluster.metric("task", "windlass_events_pending")).toBe(0);
    first();
    const second = hold(({ pod }) => pod === "db-1");
    await expect.poll(server.called).toEqual(["db-0", "db-1"]);
    await expect.poll(() => cluster.eventsOf(task).length).toBe(5);
    await cluster.lab.nats.start({ emptyStore: true });
    await expect
      .poll(() => cluster.eventsOf(task)[5])
      .toMatchObject({ event: "snapshot", missedFrom: 1, sequence: 3, phase: "Running" });
    second();
    await expect.poll(() => cluster.eventsOf(task).at(-1).event).toBe("succeeded");
    const ids = cluster.events.filter(({ data }) => data.object.uid === task.metadata.uid).map(({ id }) => id);
    expect(ids.slice(6, 8)).toEqual(ids.slice(3, 5));
  });

  it("of pilot-sync is waited out, unless the Task overrides it, which shows", async (context) => {
    const { api } = cluster;
    const [patient, urgent] = await Promise.all([httpWorkload(cluster, context), httpWorkload(cluster, context)]);
    await cluster.services["pilot-sync"].stop();
    const tasks = await Promise.all([patient, urgent].map(({ create }) => create({ jobs: [restartJob()] })));
    for (const task of tasks) await untilWaiting(api, task, /pilot-sync: it is not running/);
    await api.patch(tasks[1], { spec: { permitOverride: { reason: "incident 12" } } });
    const overridden = await untilEnded(api, tasks[1]);
    expect(overridden.status.succeeded).toBe(3);
    expect(condition(overridden, "PermitOverridden")).toMatchObject({ status: "True", message: "incident 12" });
    await expect
      .poll(() => cluster.eventsOf(overridden).filter(({ event }) => event === "permit-overridden"))
      .toHaveLength(3);

    expect((await api.get(tasks[0])).status.succeeded).toBe(0);
    await cluster.start("pilot-sync");
    expect((await untilEnded(api, tasks[0])).status.succeeded).toBe(3);
  });
});
