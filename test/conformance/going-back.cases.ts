import { waitFor } from "@windlass/lab/wait-for";
import { it } from "vitest";
import { NODE_LABEL, PLAN_LABEL } from "../plan/support.ts";
import { condition, until, untilGone } from "../support/objects.ts";
import { cassandraTask, sampleDatacenter, untilCompleted } from "./datacenter.ts";
import { jobsOf, untilComplete, upgradePlan, upstreamJob } from "./plans.cases.ts";
import { mirrorOf, setStatus } from "./support.ts";

const CONTROLLER = "upgrade.cattle.io/controller";
const retryNever = { annotations: { "windlass.ops/spec": "{backoffLimit: 0}" } };

/** `restart(isOn)` starts the two services anew. */
export const goingBackCases = (cluster, restart) => {
  it("deletes nothing and repeats nothing when the settings go off, and on again", async (context) => {
    const { api } = cluster;
    const { expect } = context;
    await cluster.lab.simulator.addNodes(1, { pool: "back" });
    const scene = await sampleDatacenter(cluster, context, { racks: [{ name: "r1" }] });
    await scene.start();
    const task = await api.create(cassandraTask(scene.namespace, "once"));
    const plan = await api.create(upgradePlan("default", "back"));
    const schedule = await api.create({
      ...cassandraTask(scene.namespace, "daily"),
      kind: "ScheduledTask",
      spec: { schedule: "@every 24h", taskDetails: task.spec },
    });
    await until(api, schedule, ({ status }) => status?.nextSchedule);
    await setStatus(api, schedule, { lastExecution: "2020-01-01T00:00:00Z" });
    await until(api, schedule, ({ status }) => Date.parse(status.lastExecution) > Date.parse("2021-01-01"));
    await Promise.all([untilCompleted(api, task), untilComplete(api, plan)]);
    await waitFor("the task and the schedule's run", () => scene.posts().length === 2);

    const untilSuspended = (wanted) =>
      Promise.all(
        [plan, schedule].map((source) =>
          until(api, mirrorOf(source), ({ metadata, spec, status }) => {
            return !!spec.suspend === wanted && status.observedGeneration === metadata.generation;
          }),
        ),
      );
    const sources = () => Promise.all([task, plan, schedule].map((source) => api.get(source)));
    const statuses = async () => (await sources()).map(({ status }) => status);
    const before = await statuses();
    await restart(false);
    await untilSuspended(true);
    expect(await statuses()).toEqual(before);

    await restart(true);
    await untilSuspended(false);
    await untilCompleted(api, await api.create(cassandraTask(scene.namespace, "next")));
    expect(scene.posts()).toHaveLength(3);
    expect(await jobsOf(api, plan)).toHaveLength(1);
    await expect.poll(statuses).toEqual(before);
  });

  it("leaves upstream nothing to repeat when the settings go off in mid-work", async (context) => {
    const { api } = cluster;
    const { simulator } = cluster.lab;
    const { expect } = context;
    const [good, bad] = await simulator.addNodes(2, { pool: "midway" });
    const steer = (node, controller, behaviour) =>
      simulator.steer({ labels: { [PLAN_LABEL]: "midway", [NODE_LABEL]: node, [CONTROLLER]: controller } }, behaviour);
    const [endGood, endBad] = [good, bad].map((node) => steer(node, "windlass", { hold: true }));
    const [startTheirs] = [bad, good].map((node) =>
      steer(node, "system-upgrade-controller", { waiting: "ContainerCreating" }),
    );
    const plan = await api.create(upgradePlan("default", "midway", { concurrency: 2 }, retryNever));
    const scene = await sampleDatacenter(cluster, context);
    await scene.start();
    scene.ring.onJob = () => {};
    const task = await api.create(cassandraTask(scene.namespace, "midway"));
    await until(api, task, ({ status }) => status?.podStatuses?.[scene.pods[0]]?.jobId);
    await expect.poll(() => jobsOf(api, plan)).toHaveLength(2);

    await restart(false);
    const ended = await untilCompleted(api, task);
    expect(ended.status).toMatchObject({ failed: 1, completionTime: expect.any(String) });
    expect(condition(ended, "Failed").message).toMatch(/going back to cass-operator, and not run again/);
    scene.ring.end(scene.ring.jobs[0]);
    expect((await until(api, mirrorOf(task), ({ status }) => status.completionTime)).status.phase).toBe("Cancelled");
    expect(scene.posts()).toHaveLength(1);

    const [needless, needed] = await api.apply([good, bad].map((node) => upstreamJob(plan.metadata, node)));
    for (const twin of [needless, needed]) await until(api, twin, ({ spec }) => spec.suspend);
    endGood();
    await untilGone(api, needless);
    expect((await api.get(`/api/v1/nodes/${good}`)).metadata.labels).toHaveProperty(["plan.upgrade.cattle.io/midway"]);
    expect((await api.get(needed)).spec.suspend).toBe(true);

    // A node on which Windlass's Job fails is upstream's to try.
    steer(bad, "windlass", { exitCode: 1 });
    endBad();
    startTheirs();
    const resumed = await until(api, needed, (job) => condition(job, "Complete"));
    expect(resumed.metadata.annotations ?? {}).not.toHaveProperty(["windlass.ops/twin"]);
  });
};
