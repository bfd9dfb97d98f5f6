import type { Pod } from "@windlass/lab/objects";
import { it, type TestContext } from "vitest";
import { untilPodsReady } from "../../support/objects.ts";
import { type Cluster, scene } from "../support.ts";

export const drainCases = (cluster: Cluster) => {
  /** One node with bare pods on it, by name and labels. */
  const crowded = async (context: TestContext, pods: Record<string, Record<string, string>>) => {
    const s = await scene(cluster, context, 1);
    const namespace = await cluster.namespace();
    for (const [name, labels] of Object.entries(pods)) {
      const spec = { nodeName: s.nodes[0], containers: [{ name: "main", image: "lab/busybox:1" }] };
      await s.api.create({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { namespace, name, labels: { app: name, ...labels } },
        spec,
      });
    }
    await untilPodsReady(s.api, namespace, "app", Object.keys(pods).length);
    const left = async () =>
      (await s.api.list<Pod>(`/api/v1/namespaces/${namespace}/pods`)).map((pod) => pod.metadata.name);
    const guard = (app: string) =>
      s.api.create({
        apiVersion: "policy/v1",
        kind: "PodDisruptionBudget",
        metadata: { namespace, name: `keep-${app}` },
        spec: { minAvailable: 1, selector: { matchLabels: { app } } },
      });
    return { ...s, namespace, left, guard };
  };

  it("names the pod and the budget that block a drain, and spares Windlass's own pods", async (context) => {
    const s = await crowded(context, {
      web: {},
      nats: { "windlass.ops/component": "nats" },
      upstream: { "upgrade.cattle.io/controller": "system-upgrade-controller" },
    });
    const budget = await s.guard("web");
    const plan = await s.plan({ drain: {} });
    await plan.says(/^DrainBlocked: .*\/web has no controller.*drain.force/);
    await plan.edit({ drain: { force: true } });
    await plan.says(/^DrainBlocked: .*\/web cannot be evicted: .*keep-web/);
    context.expect([await s.left(), await plan.jobs()]).toEqual([["nats", "upstream", "web"], []]);
    await s.api.delete(budget);
    await plan.inPhase("Succeeded");
    context.expect(await s.left()).toEqual(["nats", "upstream"]);
  });

  it("fails and uncordons at the drain's timeout, and deletes past a budget when told to", async (context) => {
    const s = await crowded(context, { web: {}, other: {} });
    await s.guard("web");
    const plan = await s.plan({ drain: { force: true, timeout: "1s", podSelector: { matchLabels: { app: "web" } } } });
    const { status } = await plan.inPhase("Failed");
    context.expect(status?.failures).toMatchObject([{ step: "drain", reason: "DrainTimedOut" }]);
    await context.expect.poll(() => s.isCordoned(s.nodes[0])).toBe(false);
    await plan.edit({ drain: { disableEviction: true, timeout: null } });
    await plan.inPhase("Succeeded");
    context.expect(await s.left()).toEqual(["other"]);
  });

  it("waits for a terminating pod, backs out when suspended, and gives up on the pod when told to", async (context) => {
    const s = await crowded(context, { stuck: {} });
    s.simulator.steer({ namespace: s.namespace }, { terminating: true });
    const plan = await s.plan({ drain: { force: true, gracePeriod: 1 } });
    await plan.says(/^Draining: .*\/stuck to go/);
    const grace = async () => (await s.api.get<Pod>(`/api/v1/namespaces/${s.namespace}/pods/stuck`)).metadata;
    await context.expect.poll(grace).toMatchObject({ deletionGracePeriodSeconds: 1 });
    await plan.edit({ suspend: true });
    await plan.inPhase("Suspended");
    await context.expect.poll(() => s.isCordoned(s.nodes[0])).toBe(false);
    await plan.edit({ suspend: false, drain: { skipWaitForDeleteTimeout: 1 } });
    await plan.inPhase("Succeeded");
    context.expect(await s.left()).toEqual(["stuck"]);
  });
};
