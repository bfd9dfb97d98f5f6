import { waitFor } from "@windlass/lab/wait-for";
import { it } from "vitest";
import { withClaims } from "../cassandra/datacenter.ts";
import { condition, podUids, until, untilGone } from "../support/objects.ts";
import { cassandraTask, sampleDatacenter, untilCompleted } from "./datacenter.ts";
import { mirrorOf, setStatus, startLookalike, untilTold } from "./support.ts";

const LABEL = "control.k8ssandra.io/status";
const LONG_AGO = "2020-01-01T00:00:00Z";
const oneRack = { racks: [{ name: "r1" }] };

const conditionsOf = ({ status }) => status.conditions.map(({ type, status: holds, reason }) => [type, holds, reason]);

export const taskCases = (cluster) => {
  const untilWaits = (task, reason) =>
    until(cluster.api, task, (each) => condition(each, "Waiting")?.reason === reason);

  it.for([
    ["cassandratask-cleanup.yaml", "dc2", "keyspace/cleanup"],
    ["cassandratask-sstables.yaml", "dc1", "tables/sstables/upgrade"],
  ])("runs %s once its datacenter exists, and reports as cass-operator does", async ([file, name, call], context) => {
    const { expect } = context;
    const scene = await sampleDatacenter(cluster, context, { name });
    const task = await scene.applySample(file);
    await untilWaits(task, "NoDatacenter");
    const datacenter = await scene.start();

    const ended = await untilCompleted(cluster.api, task);
    expect(scene.posts()).toEqual(scene.pods.map((pod) => `${pod} /api/v1/ops/${call}`));
    const time = expect.stringMatching(/^\d{4}-.*Z$/);
    const done = { status: "COMPLETED", jobId: expect.any(String), startTime: time, completionTime: time };
    expect(ended.status).toEqual({
      startTime: time,
      completionTime: time,
      succeeded: 3,
      podStatuses: Object.fromEntries(scene.pods.map((pod) => [pod, done])),
      conditions: expect.any(Array),
    });
    expect(conditionsOf(ended)).toEqual([
      ["Running", "False", "Running"],
      ["Complete", "True", "Complete"],
    ]);
    expect(ended.metadata).toMatchObject({
      labels: { "cassandra.datastax.com/cluster": "cluster1", "cassandra.datastax.com/datacenter": name },
      ownerReferences: [{ uid: datacenter.metadata.uid, controller: true }],
    });
    expect(ended.spec).toEqual(task.spec);
  });

  it("runs the full sample, and ignores the arguments that cleanup does not read", async (context) => {
    const racks = [{ name: "rack1" }, { name: "rack2" }];
    const scene = await sampleDatacenter(cluster, context, { name: "example-dc", clusterName: "demo-cluster", racks });
    await scene.start();
    const { status } = await untilCompleted(cluster.api, await scene.applySample("example-cassandratask-full.yaml"));
    context.expect(status.succeeded).toBe(1);
    const [call, ...others] = scene.server.calls.filter(({ method }) => method === "POST");
    context.expect([call.pod, others]).toEqual(["demo-cluster-example-dc-rack1-sts-0", []]);
    context.expect(JSON.parse(call.body)).toMatchObject({ keyspace_name: "inventory", tables: ["orders", "stock"] });
  });

  it.for(["cassandratask-replacenode.yaml", "scheduledtask.yaml"])("replaces the node of %s", async (file, context) => {
    const { api } = cluster;
    const scene = await sampleDatacenter(cluster, context, { sets: withClaims });
    const before = await podUids(api, scene.namespace);
    const source = await scene.applySample(file);
    const isScheduled = source.kind === "ScheduledTask";
    if (isScheduled) await setStatus(api, source, { lastExecution: LONG_AGO });
    const datacenter = await scene.start();

    const target = "cluster1-dc1-r2-sts-0";
    await until(api, datacenter, ({ status }) => status?.nodeReplacements?.includes(target));
    const replaced = async () => {
      const now = await podUids(api, scene.namespace);
      return scene.pods.filter((pod) => now[pod] && now[pod] !== before[pod]);
    };
    await context.expect.poll(replaced).toEqual([target]);
    if (isScheduled) {
      const { status } = await until(api, source, (each) => each.status.lastExecution !== LONG_AGO);
      context.expect(status.nextSchedule > status.lastExecution).toBe(true);
      return api.delete(source);
    }
    context.expect((await api.get(source)).status.completionTime).toBeUndefined();
    await setStatus(api, datacenter, { nodeReplacements: [] });
    context.expect((await untilCompleted(api, source)).status.succeeded).toBe(1);
  });

  it("counts every pod of k8ssandra-operator's rebuild, and leaves its int64 and its TTL of 0", async (context) => {
    const { api, lab } = cluster;
    const scene = await sampleDatacenter(cluster, context);
    await scene.start();
    scene.ring.onJob = (job) => scene.ring.end(job, job.pod === scene.pods[1] ? "stream failed" : undefined);
    const jobs = [{ name: "rebuild", command: "rebuild", args: { source_datacenter: "dc0", rack: "" } }];
    const task = cassandraTask(scene.namespace, "dc1-rebuild", { jobs, ttlSecondsAfterFinished: 0, retries: 0 });
    const kubectl = (...args) => lab.kubectl("--namespace", scene.namespace, ...args);
    await api.create({ ...task, spec: { ...task.spec, scheduledTime: "2100-01-01T00:00:00Z" } });
    const unlimited = '{"spec": {"maxConcurrentPods": 9223372036854775807, "scheduledTime": null}}';
    await kubectl("patch", "cassandratask", "dc1-rebuild", "--type=merge", "--patch", unlimited);

    const ended = await untilCompleted(api, task);
    context.expect(ended.status).toMatchObject({
      succeeded: 2,
      failed: 1,
      podStatuses: { [scene.pods[1]]: { status: "ERROR", error: context.expect.stringContaining("stream failed") } },
    });
    context.expect(conditionsOf(ended).at(-1)).toEqual(["Failed", "True", "Failed"]);
    context.expect(await untilTold(api, ended, "Adjusted")).toMatch(/args.rack: is empty/);

    await untilGone(api, await api.create(cassandraTask(scene.namespace, "brief", { ttlSecondsAfterFinished: 1 })));
    const kept = await kubectl("get", "cassandratask", "dc1-rebuild", "-o", "jsonpath={.spec.maxConcurrentPods}");
    context.expect(kept.trim()).toBe("9223372036854775807");
  });

  it("stands back for cass-operator, and then runs only what it had not begun", async (context) => {
    const { api } = cluster;
    const { expect } = context;
    const scene = await sampleDatacenter(cluster, context, oneRack);
    const { namespace } = scene;
    await scene.start();
    const env = [{ name: "WATCH_NAMESPACE", value: namespace }];
    const operator = await startLookalike(api, await cluster.namespace(), { name: "cass-operator" }, env);
    const fresh = await api.create(cassandraTask(namespace, "fresh"));
    const finished = await setStatus(api, await api.create(cassandraTask(namespace, "finished")), {
      completionTime: LONG_AGO,
    });
    const begun = await api.create(cassandraTask(namespace, "begun", {}, { labels: { [LABEL]: "active" } }));
    expect(await untilTold(api, begun, "StandingBack")).toMatch(/cass-operator still serves/);
    expect(await api.get(fresh)).toEqual(fresh);

    await operator.scale(0);
    await untilWaits(begun, "StartedUpstream");
    await untilWaits(fresh, "WaitingForTask");
    expect(scene.posts()).toEqual([]);
    await setStatus(api, begun, { completionTime: LONG_AGO });
    await untilCompleted(api, fresh);
    expect(scene.posts()).toHaveLength(1);
    expect(await api.get(finished)).toEqual(finished);
    expect([await api.find(mirrorOf(begun)), await api.find(mirrorOf(finished))]).toEqual([undefined, undefined]);
  });

  it("does not run a task again when its mirror is deleted", async (context) => {
    const { api } = cluster;
    const scene = await sampleDatacenter(cluster, context, oneRack);
    await scene.start();
    scene.ring.onJob = () => {};
    const task = await api.create(cassandraTask(scene.namespace, "lost"));
    await waitFor("the job", () => scene.ring.jobs.length > 0);
    await until(api, task, ({ metadata, status }) => status?.active === 1 && metadata.labels?.[LABEL] === "active");
    await api.delete(mirrorOf(task));
    context.expect(condition(await untilCompleted(api, task), "Failed").message).toMatch(/outcome is unknown/);
    context.expect(scene.posts()).toHaveLength(1);
  });
};
