import { waitFor } from "@windlass/lab/wait-for";
import { it } from "vitest";
import { until } from "../support/objects.ts";
import { cassandraTask, sampleDatacenter, untilCompleted } from "./datacenter.ts";
import { jobsOf, untilComplete, upgradePlan } from "./plans.cases.ts";
import { mirrorOf, setStatus } from "./support.ts";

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
};
