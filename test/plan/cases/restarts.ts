import { waitFor } from "@windlass/lab/wait-for";
import { it } from "vitest";
import { type Cluster, scene } from "../support.ts";

export const restartCases = (cluster: Cluster) => {
  const stop = (signal = "SIGTERM") => cluster.services["plan-scheduler"].stop(signal);
  const start = (env = {}) => cluster.start("plan-scheduler", env);

  it("resumes after a crash, and undoes only its own cordon, once", async (context) => {
    const s = await scene(cluster, context, 2);
    const [theirs, ours] = s.nodes;
    await s.patchNode(theirs, { spec: { unschedulable: true } });
    const finish = s.steer({ hold: true });
    const plan = await s.plan({ cordon: true, concurrency: 2 });
    await Promise.all(s.nodes.map((node) => plan.runs("upgrade", node)));
    await stop("SIGKILL");
    finish();
    await start();
    await plan.inPhase("Succeeded");
    context.expect([await s.isCordoned(theirs), await s.isCordoned(ours), s.made.length]).toEqual([true, false, 2]);

    await s.patchNode(ours, { spec: { unschedulable: true } });
    await stop();
    await start();
    await plan.edit({ concurrency: 1 });
    await plan.inPhase("Succeeded");
    context.expect(await s.isCordoned(ours)).toBe(true);
  });

  it("remembers a failure past its Job's TTL and a restart, and retries once when asked", async (context) => {
    await stop();
    await start({ WINDLASS_PLAN_JOB_TTL_SECONDS: "0" });
    const s = await scene(cluster, context, 5);
    const [node] = s.nodes;
    const mend = s.steer({ exitCode: 1 }, { on: node });
    const plan = await s.plan({ concurrency: 2, maxFailures: 1 });
    await plan.inPhase("Failed");
    await context.expect.poll(() => plan.jobs()).toEqual([]);
    await stop();
    await start();
    await plan.edit({ concurrency: 3 });
    context.expect((await plan.inPhase("Failed")).status).toMatchObject({ succeeded: 4, failures: [{ node }] });
    mend();
    await plan.annotate({ "windlass.ops/retry": "1" });
    await plan.inPhase("Succeeded");
    context.expect(s.made.slice(5)).toEqual([`os@${node}`]);
  });

  it("makes one run of the ticks that it missed while it was down", async (context) => {
    const s = await scene(cluster, context, 1);
    const plan = await s.plan({ schedule: { cron: "0 0 1 1 *", timeZone: "Europe/Oslo" } });
    await plan.inPhase("Succeeded");
    await stop();
    const scheduledSince = new Date(Date.now() - 3.1 * 365 * 86_400_000).toISOString();
    await s.api.patch(`/apis/windlass.ops/v1alpha1/namespaces/default/plans/${plan.name}/status`, {
      status: { scheduledSince },
    });
    await start();
    await plan.when(({ status }) => status?.lastScheduleTime && status.phase === "Succeeded");
    context.expect(await plan.jobs()).toHaveLength(2);
  });

  it("keeps concurrency and exclusivity with two replicas that both own every Plan", async (context) => {
    const s = await scene(cluster, context, 0);
    await cluster.lab.nats.stop();
    const first = cluster.services["plan-scheduler"];
    await start();
    const spec = { exclusive: true, harmless: true, concurrency: 8 };
    const plans = [
      await s.plan(spec, "a"),
      await s.plan(spec, "b"),
      await s.plan({ ...spec, exclusive: false, concurrency: 2 }, "c"),
    ];
    const needsPermit = await s.plan({ concurrency: 12 }, "d");
    const nodes = await s.simulator.addNodes(12, { scene: s.id });
    const isDone = ({ status }: { status?: { succeeded?: number } }) => status?.succeeded === nodes.length;
    await plans[0]?.when(isDone);
    await first.stop("SIGKILL");
    await Promise.all(plans.map((plan) => plan.when(isDone)));
    await needsPermit.says(/^PermitsUnavailable/);

    context.expect([s.made.length, new Set(s.made).size]).toEqual([36, 36]);
    context.expect(s.mostAtOnce((job) => job.startsWith("c@"))).toBe(2);
    for (const node of nodes) context.expect(s.mostAtOnce((job) => job === `a@${node}` || job === `b@${node}`)).toBe(1);
    await cluster.lab.nats.start();
    await needsPermit.when(isDone);
    await waitFor(
      "the events to catch up",
      () => plans[2]?.events().filter(({ event }) => event === "node-succeeded").length === 12,
    );
  });

  it("keeps a cluster-wide exclusive Plan apart from the others on every node", async (context) => {
    const s = await scene(cluster, context, 2);
    const on = (node: string) => ({
      exclusive: true,
      nodeSelector: { matchLabels: { "kubernetes.io/hostname": node } },
    });
    const finish = s.steer({ hold: true }, { name: "wide" });
    await (await s.plan({ ...on(s.nodes[0]), exclusiveScope: "Cluster" }, "wide")).runs("upgrade");
    const other = await s.plan(on(s.nodes[1]), "other");
    await other.says(/^Excluded/);
    finish();
    await other.inPhase("Succeeded");
    context.expect(s.mostAtOnce()).toBe(1);
  });

  it("lets an exclusive Plan hold back every other Plan on its node when the admin says so", async (context) => {
    await stop();
    await start({ WINDLASS_PLAN_EXCLUSIVE_HOLDS_ALL: "true" });
    const s = await scene(cluster, context, 1);
    const finish = s.steer({ hold: true });
    await (await s.plan({ exclusive: true })).runs("upgrade");
    const ordinary = await s.plan({}, "ordinary");
    await ordinary.says(/^Excluded/);
    finish();
    await ordinary.inPhase("Succeeded");
    context.expect(s.mostAtOnce()).toBe(1);
  });
};
