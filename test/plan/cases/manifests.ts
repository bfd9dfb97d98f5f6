import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, it } from "vitest";
import { type Cluster, handleOn, redirectTo, type StoredPlan, startChannel } from "../support.ts";

const upstream = process.env.WINDLASS_UPSTREAM_DIR;
const example = (name: string) => readFileSync(new URL(`../../../deploy/examples/${name}`, import.meta.url), "utf8");

export const manifestCases = (cluster: Cluster) => {
  const apply = async (yaml: string) =>
    (await cluster.api.apply(yaml)).map((plan: StoredPlan) => handleOn(cluster, plan));
  const controlPlane = { "node-role.kubernetes.io/control-plane": "true" };

  beforeAll(async () => {
    const namespace = await cluster.namespace("system-upgrade");
    await cluster.api.create({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { namespace, name: "system-upgrade" },
    });
  });

  it("runs the example of servers before agents", async (context) => {
    const { simulator } = cluster.lab;
    const channel = await startChannel(context, redirectTo("v1.36.2+k3s1"));
    await simulator.addNodes(1, { "node.kubernetes.io/instance-type": "k3s", ...controlPlane });
    await simulator.addNodes(2, { "node.kubernetes.io/instance-type": "k3s" });
    const [servers, agents] = await apply(example("plan-k3s.yaml").replaceAll(/https:\S+/g, channel.url));
    await agents.says(/^Canary/);
    context.expect((await servers.inPhase("Succeeded")).status.succeeded).toBe(1);
    await agents.annotate({ "windlass.ops/approve": "v1.36.2+k3s1" });
    context.expect((await agents.inPhase("Succeeded")).status.succeeded).toBe(2);
  });

  it.skipIf(!upstream)(
    "runs upstream's sample Plans with only apiVersion changed (needs WINDLASS_UPSTREAM_DIR)",
    async ({ expect }) => {
      const { simulator } = cluster.lab;
      const [server] = await simulator.addNodes(1, { "k3s-upgrade": "true", ...controlPlane });
      const [agent] = await simulator.addNodes(1, { "k3s-upgrade": "true" });
      const sample = readFileSync(join(upstream ?? "", "system-upgrade-controller/k3s-upgrade.yaml"), "utf8");
      const plans = await apply(sample.replaceAll("upgrade.cattle.io/v1", "windlass.ops/v1alpha1"));
      for (const [index, node] of [server, agent].entries()) {
        const { status } = await plans[index].inPhase("Succeeded", "v1.20.11-k3s1");
        expect(await plans[index].markerOn(node)).toBe(status.latestHash);
        const [job] = await plans[index].jobs();
        expect(job.spec.template.spec.containers[0].image).toBe("rancher/k3s-upgrade:v1.20.11-k3s1");
      }
      const [prepare] = await plans[1].jobs("prepare");
      expect(prepare.spec.template.spec.containers[0].args).toEqual(["prepare", "k3s-server"]);
    },
  );
};
