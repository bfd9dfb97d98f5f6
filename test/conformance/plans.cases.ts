import { hash } from "node:crypto";
import { startDownWatcher } from "@windlass/lab/down-watcher";
import { waitFor } from "@windlass/lab/wait-for";
import { it } from "vitest";
import { NODE_LABEL, PLAN_LABEL } from "../plan/support.ts";
import { condition, startStatefulSet, until } from "../support/objects.ts";
import { documented, mirrorOf, setStatus, startLookalike, untilTold, upstreamText } from "./support.ts";

export const PLAN_NAMESPACES = ["system-upgrade", "contested", "default"];

const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";
const CONTROLLER = { "upgrade.cattle.io/controller": "system-upgrade-controller" };

export const upgradePlan = (namespace, name, spec = {}, metadata = {}) => ({
  apiVersion: "upgrade.cattle.io/v1",
  kind: "Plan",
  metadata: { namespace, name, ...metadata },
  spec: {
    version: "v1",
    concurrency: 1,
    nodeSelector: { matchLabels: { pool: name } },
    upgrade: { image: "lab/busybox:1" },
    ...spec,
  },
});

export const untilComplete = (api, plan, version = "v1") =>
  until(api, plan, (each) => each.status?.latestVersion === version && condition(each, "Complete")?.status === "True");

export const jobsOf = (api, { metadata }, step = "upgrade") =>
  api.list(`/apis/batch/v1/namespaces/${metadata.namespace}/jobs`, {
    labelSelector: `${PLAN_LABEL}=${metadata.name},windlass.ops/step=${step}`,
  });

const nodesOf = (jobs) => jobs.map(({ metadata }) => metadata.labels[NODE_LABEL]).toSorted();

/** A Job like the one that system-upgrade-controller makes for a node at version v1. */
export const upstreamJob = ({ namespace, name }, node) => {
  const marker = { [`plan.upgrade.cattle.io/${name}`]: hash("sha224", "v1") };
  const labels = { ...CONTROLLER, [PLAN_LABEL]: name, [NODE_LABEL]: node, ...marker };
  const spec = { nodeName: node, restartPolicy: "Never", containers: [{ name: "up", image: "lab/busybox:1" }] };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { namespace, name: `apply-${name}-on-${node}`, labels },
    spec: { template: { metadata: { labels }, spec } },
  };
};

export const planCases = (cluster) => {
  it("upgrades k3s servers and then agents, under a workload that spans them", async ({ expect }) => {
    const { api, lab } = cluster;
    const { simulator } = lab;
    const version = "v1.20.11+k3s1";
    const servers = await simulator.addNodes(2, { "k3s-upgrade": "true", [CONTROL_PLANE]: "true" });
    const agents = await simulator.addNodes(2, { "k3s-upgrade": "true" });
    const namespace = await cluster.namespace();
    const apart = { labelSelector: { matchLabels: { app: "db" } }, topologyKey: "kubernetes.io/hostname" };
    await startStatefulSet(api, namespace, {
      replicas: 4,
      metadata: { labels: { "windlass.ops/pilot": "ready" } },
      podSpec: {
        nodeSelector: { "k3s-upgrade": "true" },
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
      },
    });
    const members = await startDownWatcher(api, { namespace, labelSelector: "app=db" });
    const endPrepare = simulator.steer({ labels: { [PLAN_LABEL]: "k3s-agent" } }, { hold: true });
    const endUpgrade = servers.map((node) =>
      simulator.steer({ node, labels: { [PLAN_LABEL]: "k3s-server" } }, { hold: true }),
    );
    const [server, agent] = await api.apply(upstreamText("system-upgrade-controller/k3s-upgrade.yaml"));

    // What k3s's `prepare` waits for, asked as it asks.
    const applying = () =>
      lab.kubectl("--namespace=system-upgrade", "get", "plan", "k3s-server", "-o", "jsonpath={.status.applying}");
    const prepare = waitFor("the servers to be done", async () => {
      const nodes = await api.list("/api/v1/nodes", { labelSelector: CONTROL_PLANE });
      return nodes.every(({ status }) => status.nodeInfo.kubeletVersion === version) && !(await applying()).trim();
    }).then(endPrepare);

    await waitFor("both agents to prepare", async () => (await jobsOf(api, agent, "prepare")).length === 2);
    const upgraded = [];
    while (upgraded.length < servers.length) {
      const next = async () => nodesOf(await jobsOf(api, server)).find((name) => !upgraded.includes(name));
      const node = await waitFor("a server's Job", next);
      await expect.poll(applying).toContain(node);
      await simulator.changeNode(node, { kubeletVersion: version });
      expect(await jobsOf(api, agent)).toEqual([]);
      endUpgrade[servers.indexOf(node)]();
      upgraded.push(node);
    }
    await prepare;

    for (const [plan, nodes] of [
      [server, servers],
      [agent, agents],
    ]) {
      const { status } = await untilComplete(api, plan, "v1.20.11-k3s1");
      expect(status.applying).toBeUndefined();
      expect(status.latestHash).toBe(hash("sha224", "v1.20.11-k3s1system-upgrade"));
      expect(status.conditions.map(({ type, reason, lastUpdateTime }) => [type, reason, !!lastUpdateTime])).toEqual([
        ["Validated", "PlanIsValid", true],
        ["LatestResolved", "Version", true],
        ["Complete", "Complete", true],
      ]);
      expect(nodesOf(await jobsOf(api, plan))).toEqual(nodes.toSorted());
    }
    expect(members.stop()).toMatchObject({ mostDown: 1, everDown: { length: 2 } });
    const [job] = await jobsOf(api, agent);
    expect(job.spec.backoffLimit).toBe(99);
    expect(job.metadata.labels["k3s-upgrade"]).toBe("agent");
  });

  it("stands back for the controller, waits for its Job, and runs only the node that is left", async ({ expect }) => {
    const { api } = cluster;
    const { simulator } = cluster.lab;
    const [done, inFlight, left] = await simulator.addNodes(3, { pool: "os" });
    const [marker, planHash] = ["plan.upgrade.cattle.io/os", hash("sha224", "v1")];
    await api.patch(`/api/v1/nodes/${done}`, { metadata: { labels: { [marker]: planHash } } });
    await api.patch(`/api/v1/nodes/${inFlight}`, { spec: { unschedulable: true } });
    const job = upstreamJob({ namespace: "contested", name: "os" }, inFlight);
    const endJob = simulator.steer({ labels: job.metadata.labels }, { hold: true });
    await api.create(job);
    const controller = await startLookalike(api, "contested", CONTROLLER);
    const postCompleteLabels = { os: "$(LATEST_VERSION)" };
    const plan = await api.create(upgradePlan("contested", "os", { cordon: true, postCompleteLabels }));
    const theirs = await setStatus(api, plan, { latestVersion: "v1", latestHash: planHash, applying: [inFlight] });

    expect(await untilTold(api, plan, "StandingBack")).toMatch(/still serves namespace contested: Deployment/);
    expect(await cluster.metric("plan-scheduler", "windlass_mirror_standing_back")).toBe(1);
    expect(await api.get(plan)).toEqual(theirs);
    expect(await api.find(mirrorOf(plan))).toBeUndefined();

    await controller.scale(0);
    const waiting = await until(api, plan, (each) => condition(each, "Complete")?.reason === "WaitingForJobs");
    expect(waiting.status.applying).toEqual([inFlight]);
    endJob();
    await untilComplete(api, plan);
    expect(nodesOf(await jobsOf(api, plan))).toEqual([left]);
    const adopted = await api.get(`/api/v1/nodes/${inFlight}`);
    expect(adopted.metadata.labels).toMatchObject({ [marker]: planHash, os: "v1" });
    expect(adopted.spec.unschedulable).toBeUndefined();

    await controller.scale(1);
    await until(api, mirrorOf(plan), (mirror) => mirror.spec.suspend);
  });

  it("takes new features from an annotation, and names a mistake in it", async ({ expect }) => {
    const { api } = cluster;
    await cluster.lab.simulator.addNodes(2, { pool: "os-patch" });
    const example = documented("Plan");
    const annotate = (annotations) => api.patch(example, { metadata: { annotations } });
    const plan = await api.create({
      ...example,
      metadata: { ...example.metadata, annotations: { "windlass.ops/spec": "{canery: {nodes: 1}}" } },
    });
    const refused = await until(api, plan, (each) => condition(each, "Validated")?.status === "False");
    expect(condition(refused, "Validated").message).toMatch(/^spec\.canery: /);
    expect(await api.find(mirrorOf(plan))).toBeUndefined();

    await annotate(example.metadata.annotations);
    await until(api, plan, (each) => condition(each, "Complete")?.reason === "Canary");
    await annotate({ "windlass.ops/approve": example.spec.version });
    await untilComplete(api, plan, example.spec.version);
    expect(await jobsOf(api, plan)).toHaveLength(2);
  });

  it("leaves alone a native Plan of the same name, and a Plan outside the listed namespaces", async ({ expect }) => {
    const { api } = cluster;
    const outsider = await api.create(upgradePlan(await cluster.namespace(), "outsider"));
    const native = await api.create({ ...upgradePlan("default", "twin"), apiVersion: "windlass.ops/v1alpha1" });
    const plan = await api.create(upgradePlan("default", "twin", { version: "v2" }));
    expect(await untilTold(api, plan, "NameTaken")).toMatch(/plans.windlass.ops\/twin exists/);
    expect((await api.get(native)).spec.version).toBe("v1");

    await api.delete(native);
    await until(api, plan, ({ status }) => status.latestVersion === "v2");
    expect(await api.find(mirrorOf(outsider))).toBeUndefined();
    expect(await api.get(outsider)).toEqual(outsider);
    expect((await api.get(mirrorOf(plan))).metadata.ownerReferences).toMatchObject([{ uid: plan.metadata.uid }]);
  });
};
