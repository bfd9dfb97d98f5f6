import { PILOT_LABEL } from "@windlass/api/names";
import { membersBucket } from "@windlass/bus/membership";
import { startDownWatcher } from "@windlass/lab/down-watcher";
import { waitFor } from "@windlass/lab/wait-for";
import { beforeAll, describe, expect, it } from "vitest";
import { scene } from "../plan/support.ts";
import { useCluster, WINDLASS } from "../support/cluster.ts";
import { until, untilPodsReady } from "../support/objects.ts";
import { restartJob, untilEnded, untilWaiting } from "../support/tasks.ts";
import { httpWorkload } from "../task/support.ts";
import { gaugeOf, makeFleet } from "./fleet.ts";

const stepsOf = ({ status }) => Object.values(status.jobs[0].podStatuses);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

describe("several replicas", () => {
  const cluster = useCluster({ kind: "simulated", env: { WINDLASS_SHUTDOWN_GRACE: "5m" } });
  const [tasks, pilots, plans] = ["task", "pilot-sync", "plan-scheduler"].map((service) =>
    makeFleet(() => cluster.start(service)),
  );
  beforeAll(() => Promise.all([tasks.growTo(2), pilots.growTo(2)]));

  const ended = async (task) => (await untilEnded(cluster.api, task)).status;

  /** Each recorded transition is on the stream once, and in order. */
  const expectWholeHistory = async (object) => {
    const last = (await cluster.api.get(object)).status.journal.at(-1).sequence;
    const sequences = () => cluster.eventsOf(object).map(({ sequence }) => sequence);
    await expect.poll(sequences).toEqual(Array.from({ length: last }, (_, index) => index + 1));
  };

  /** An enrolled StatefulSet whose pods, once replaced, stay unready until `recover` is called. */
  const fragileWorkload = async (context) => {
    const sets = { db: { metadata: { labels: { [PILOT_LABEL]: "ready" } } } };
    const workload = await httpWorkload(cluster, context, { sets });
    const { namespace } = workload;
    const watcher = await startDownWatcher(cluster.api, { namespace, labelSelector: "app=db" });
    const pods = new Set();
    const watch = await cluster.api.watch(`/api/v1/namespaces/${namespace}/pods`, ({ object }) =>
      pods.add(object.metadata.uid),
    );
    context.onTestFinished(() => watch.stop());
    const recover = cluster.lab.simulator.steer({ namespace }, { terminating: true });
    return { ...workload, watcher, recover, restarts: () => pods.size - 3 };
  };

  it("all work at once, each on its share, and a newcomer only takes from the others", async (context) => {
    const { namespace, server, job, create, hold } = await httpWorkload(cluster, context, {
      sets: { db: { replicas: 1 } },
    });
    const release = hold();
    const owners = [...tasks.replicas, ...tasks.replicas, ...tasks.replicas];
    const spec = { concurrencyPolicy: "Allow", jobs: [job()] };
    const made = await Promise.all(
      owners.map((owner, index) => create(spec, tasks.nameFor(owner, namespace, `t${index}`))),
    );
    await expect.poll(() => server.calls).toHaveLength(made.length);
    const runners = await Promise.all(made.map(async (task) => stepsOf(await cluster.api.get(task))[0].runner));
    expect(runners).toEqual(owners.map(({ replica }) => replica));

    const shares = () => Promise.all(tasks.replicas.map((replica) => gaugeOf(replica, "windlass_owned_objects")));
    await Promise.all(Array.from({ length: 54 }, () => create({ suspend: true, jobs: [job()] })));
    await expect.poll(async () => sum(await shares())).toBe(60);
    const before = await shares();
    await tasks.growTo(3);
    const after = await shares();
    expect(sum(after)).toBe(60);
    expect(after.map((share, index) => share > (before[index] ?? 0))).toEqual([false, false, true]);

    release();
    for (const task of made) expect(await ended(task)).toMatchObject({ phase: "Succeeded", succeeded: 1 });
    expect(server.calls).toHaveLength(made.length);
  });

  it("after SIGTERM, the others take the share while the step under way finishes", async (context) => {
    const [leaver] = await tasks.growTo(3);
    const { namespace, server, job, create, run, hold } = await httpWorkload(cluster, context);
    const [first, second] = ["first", "second"].map((stem) => tasks.nameFor(leaver, namespace, stem));
    const release = hold(({ url }) => url === "/slow");
    const task = await create({ concurrencyPolicy: "Allow", jobs: [job("slow")] }, first);
    await expect.poll(server.called).toHaveLength(1);

    const exited = tasks.stop(leaver, "SIGTERM");
    expect((await run({ concurrencyPolicy: "Allow", jobs: [job()] }, second)).status.phase).toBe("Succeeded");
    expect(leaver.child.exitCode).toBeNull();
    release();
    expect([await exited, await ended(task)]).toMatchObject([0, { phase: "Succeeded", succeeded: 3 }]);
    expect(server.calls.filter(({ url }) => url === "/slow")).toHaveLength(3);
    await expectWholeHistory(task);
  });

  it("after SIGKILL, a survivor repeats the step that may be repeated, and no other", async (context) => {
    const [victim] = await tasks.growTo(2);
    const { namespace, server, job, create, hold } = await httpWorkload(cluster, context, {
      sets: { db: { replicas: 1 } },
    });
    const release = hold();
    const start = (name, idempotent) =>
      create({ concurrencyPolicy: "Allow", jobs: [job(name, { idempotent })] }, tasks.nameFor(victim, namespace, name));
    const [again, once] = [await start("again", true), await start("once", false)];
    await expect.poll(server.called).toHaveLength(2);

    await tasks.stop(victim, "SIGKILL");
    release();
    expect((await ended(again)).phase).toBe("Succeeded");
    expect(stepsOf(await untilEnded(cluster.api, once))).toMatchObject([{ status: "ERROR", reason: "OutcomeUnknown" }]);
    expect(server.calls.map(({ url }) => url).toSorted()).toEqual(["/again", "/again", "/once"]);
    for (const task of [again, once]) await expectWholeHistory(task);
  });

  it("keep Tasks on one workload in turn when a frozen replica wakes with an old view", async (context) => {
    const [sleeper, other] = await tasks.growTo(2);
    const { namespace, server, job, create, hold, watcher, recover, restarts } = await fragileWorkload(context);
    const names = [sleeper, other, sleeper].map((owner, index) => tasks.nameFor(owner, namespace, `t${index}`));
    const first = await create({ jobs: [restartJob({})] }, names[0]);
    await expect.poll(() => watcher.down).toHaveLength(1);
    const second = await create({ jobs: [job("second")] }, names[1]);
    const third = await create({ jobs: [job("third")] }, names[2]);
    await untilWaiting(cluster.api, third, /t[01]-/);

    const wake = tasks.freeze(sleeper);
    const release = hold();
    recover();
    await expect.poll(server.called).toHaveLength(1);
    await wake();
    await untilWaiting(cluster.api, third, /t1-/);
    release();

    for (const task of [first, second, third]) {
      expect(await ended(task)).toMatchObject({ phase: "Succeeded", succeeded: 3 });
      await expectWholeHistory(task);
    }
    expect(server.calls.map(({ url }) => url).join("")).toBe("/second".repeat(3) + "/third".repeat(3));
    expect([restarts(), watcher.stop().mostDown]).toEqual([3, 1]);
  });

  it("keep to the budget when a frozen pilot-sync wakes with old requests, and the other leaves", async (context) => {
    const [sleeper, other] = await pilots.growTo(2);
    const { namespace, create, watcher, recover, restarts } = await fragileWorkload(context);
    const wake = pilots.freeze(sleeper);
    const made = await Promise.all(
      ["db-0", "db-1", "db-2"].map((pod_name) =>
        create({ concurrencyPolicy: "Allow", jobs: [restartJob({ pod_name })] }),
      ),
    );
    await expect.poll(() => watcher.down).toHaveLength(1);
    await pilots.agree();
    await wake();
    expect(await pilots.stop(other, "SIGTERM")).toBe(0);
    recover();

    for (const task of made) expect(await ended(task)).toMatchObject({ phase: "Succeeded", succeeded: 1 });
    await untilPodsReady(cluster.api, namespace, "app=db", 3);
    expect([restarts(), watcher.stop().mostDown]).toEqual([3, 1]);
    const ledger = () => cluster.api.get("/apis/coordination.k8s.io/v1/namespaces/default/leases/windlass-permits");
    await expect.poll(async () => (await ledger()).metadata.annotations["windlass.ops/grants"]).toBe("[]");
  });

  it("keep exclusive Plans off each other's node through a freeze", async (context) => {
    const [sleeper, other] = await plans.growTo(2);
    const { id, nodes, plan, steer, made, mostAtOnce } = await scene(cluster, context, 3);
    const names = [sleeper, other].map((owner, index) =>
      plans.nameFor(owner, "default", `${id}-p${index}`).slice(id.length + 1),
    );
    const [releaseFirst, releaseSecond] = names.map((name) => steer({ hold: true }, { name }));
    const spec = { exclusive: true, harmless: true, concurrency: 2 };
    const both = [await plan(spec, names[0])];
    await expect.poll(() => made).toHaveLength(2);
    both.push(await plan(spec, names[1]));
    await both[1].when(({ status }) => status.rollout);

    const wake = plans.freeze(sleeper);
    releaseFirst();
    await plans.agree();
    await expect.poll(() => made.some((job) => job.startsWith(names[1]))).toBe(true);
    await wake();
    releaseSecond();

    for (const each of both) await each.inPhase("Succeeded");
    expect(made.toSorted()).toEqual(names.flatMap((name) => nodes.map((node) => `${name}@${node}`)).toSorted());
    expect(nodes.map((node) => mostAtOnce((job) => job.endsWith(`@${node}`)))).toEqual([1, 1, 1]);
  });

  it("give no share to one that cannot read the cluster", async (context) => {
    const { lab, nats } = cluster;
    const { namespace, job, run } = await httpWorkload(cluster, context);
    const known = tasks.replicas.map(({ replica }) => replica);
    const beats = [];
    nats.subscribe(`$KV.${membersBucket("task")}.*`, {
      callback: (_, beat) => {
        if (!known.includes(beat.subject.split(".").at(-1))) beats.push(beat.string());
      },
    });
    const env = {
      KUBECONFIG: await lab.kubeconfigFor(namespace, "default"),
      WINDLASS_PORT: "0",
      WINDLASS_HOST: "127.0.0.1",
    };
    const child = lab.spawn(process.execPath, [WINDLASS, "run", "task"], env);
    context.onTestFinished(() => void child.kill());
    await waitFor("its beats", () => beats.length > 2);

    await tasks.agree();
    expect((await run({ jobs: [job()] })).status.phase).toBe("Succeeded");
    expect(new Set(beats)).toEqual(new Set(["starting"]));
  });

  it("take no living replica for dead when NATS comes back empty", async (context) => {
    const [runner] = await tasks.growTo(2);
    const { namespace, server, job, create, hold } = await httpWorkload(cluster, context);
    const release = hold();
    const task = await create({ jobs: [job()] }, tasks.nameFor(runner, namespace, "steady"));
    await expect.poll(server.called).toHaveLength(1);

    await cluster.lab.nats.start({ emptyStore: true });
    await tasks.growTo(3);
    await until(cluster.api, task, (latest) => stepsOf(latest).some((step) => step.runner === runner.replica));
    release();
    expect(await ended(task)).toMatchObject({ phase: "Succeeded", succeeded: 3 });
    expect(server.calls).toHaveLength(3);
  });
});
