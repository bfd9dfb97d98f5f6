import { startDownWatcher } from "@windlass/lab/down-watcher";
import { type EtcdCluster, startEtcdCluster } from "@windlass/lab/etcd-cluster";
import { startWriter } from "@windlass/lab/writer";
import { beforeAll, expect, it } from "vitest";
import { handleOn, planManifest } from "./plan/support.ts";
import { describeOnRealNodes, useCluster } from "./support/cluster.ts";
import { restartJob, runTask } from "./support/tasks.ts";

describeOnRealNodes("draining every node while restarting an etcd cluster under writes", () => {
  const services = ["plan-scheduler", "task", "pilot-sync"];
  const cluster = useCluster({ kind: "real", nodes: 3, services, env: { WINDLASS_PLAN_NAMESPACES: "default" } });
  let etcd: EtcdCluster;
  beforeAll(async () => {
    etcd = await startEtcdCluster(cluster.lab, { labels: { "windlass.ops/pilot": "ready" } });
  });

  it("takes one member down at a time with a Plan and a Task, and loses no write", async () => {
    const { api, lab } = cluster;
    const writer = await startWriter(etcd.endpoints);
    const watcher = await startDownWatcher(api, etcd);
    // All nodes may go at once, so that only the permits stand between the Plan and the budget.
    const upgrade = {
      image: "lab/busybox:1",
      command: ["sh", "-c", "echo $SYSTEM_UPGRADE_NODE_NAME >> /host/etc/upgraded"],
    };
    const plan = handleOn(cluster, await api.create(planManifest("os", { concurrency: 3, drain: {}, upgrade })));
    const [task] = await Promise.all([
      runTask(api, etcd.namespace, { statefulSet: { name: etcd.name }, jobs: [restartJob({})] }),
      ...lab.nodes.map((_: string, done: number) => plan.when(({ status }) => (status?.succeeded ?? 0) > done)),
    ]);
    await etcd.ready();

    const { mostDown, everDown } = watcher.stop();
    const { acknowledged, lost } = await writer.stop();
    expect({ mostDown, everDown: everDown.toSorted(), lost }).toEqual({ mostDown: 1, everDown: etcd.members, lost: 0 });
    expect(acknowledged).toBeGreaterThan(0);
    expect(task.status).toMatchObject({ phase: "Succeeded", succeeded: 3 });
    for (const node of lab.nodes) expect(await lab.runOnNode(node, "cat", "/etc/upgraded")).toBe(`${node}\n`);
  });

  it("takes two down with kubectl drain and rollout restart, in spite of the PodDisruptionBudget", async () => {
    const { api, lab } = cluster;
    const watcher = await startDownWatcher(api, etcd);
    await lab.kubectl("drain", "node1", "--pod-selector", etcd.labelSelector);
    await lab.kubectl("rollout", "restart", `statefulset/${etcd.name}`);
    await expect.poll(() => watcher.down.length).toBeGreaterThan(1);
    expect(watcher.stop().mostDown).toBe(2);
  });
});
