import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { accessLines } from "@windlass/lab/access-lines";
import { writeVerbs } from "@windlass/lab/audit";
import { startDownWatcher } from "@windlass/lab/down-watcher";
import { startEtcdCluster } from "@windlass/lab/etcd-cluster";
import { type Lab, startLab } from "@windlass/lab/lab";
import { isReady, type Manifest, type Node, type Pod } from "@windlass/lab/objects";
import { afterAll, beforeAll, describe, it } from "vitest";

const pods = "/api/v1/namespaces/default/pods";
const configMaps = "/api/v1/namespaces/default/configmaps";
const containers = [{ name: "main", image: "anything:1" }];
const configMap = (name: string): Manifest => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ kind: "simulated", nodes: 3, audit: true });
});
afterAll(() => lab?.stop());

describe.concurrent("the simulator", () => {
  const pod = (name: string) => lab.api.get<Pod>(`${pods}/${name}`);
  const createPod = (name: string, spec: object = {}) =>
    lab.api.create({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { containers, ...spec } });
  const createJob = (name: string) =>
    lab.api.create({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers } } },
    });
  const jobStatus = async (name: string) =>
    (await lab.api.get<{ status: object }>(`/apis/batch/v1/namespaces/default/jobs/${name}`)).status;

  it("completes, fails and holds Jobs", async ({ expect }) => {
    lab.simulator.steer({ labels: { "job-name": "fails" } }, { exitCode: 3 });
    const release = lab.simulator.steer({ labels: { "job-name": "held" } }, { hold: true });
    await Promise.all(["works", "fails", "held"].map(createJob));
    await expect.poll(() => jobStatus("works")).toMatchObject({ succeeded: 1 });
    await expect.poll(() => jobStatus("fails")).toMatchObject({ failed: 1 });
    await expect.poll(() => jobStatus("held")).toMatchObject({ active: 1, ready: 1 });
    release();
    await expect.poll(() => jobStatus("held")).toMatchObject({ succeeded: 1 });
  });

  it("ends a running Job pod that is deleted", async ({ expect }) => {
    lab.simulator.steer({ labels: { "job-name": "deleted" } }, { hold: true });
    await createJob("deleted");
    await expect.poll(() => jobStatus("deleted")).toMatchObject({ ready: 1 });
    await lab.kubectl("delete", "pod", "--selector", "job-name=deleted");
    await expect.poll(() => jobStatus("deleted")).toMatchObject({ failed: 1 });
  });

  it("steers a pod from waiting through unready to terminating", async ({ expect }) => {
    const pull = lab.simulator.steer("slow", { waiting: "ImagePullBackOff" });
    const heal = lab.simulator.steer("slow", { unready: true, ip: "127.0.0.9" });
    const finish = lab.simulator.steer("slow", { terminating: true });
    await createPod("slow", { nodeName: "node1" });
    const state = async () => (await pod("slow")).status.containerStatuses?.[0]?.state;
    await expect.poll(state).toEqual({ waiting: { reason: "ImagePullBackOff" } });
    pull();
    await expect.poll(() => pod("slow")).toMatchObject({ status: { phase: "Running", podIP: "127.0.0.9" } });
    expect(isReady(await pod("slow"))).toBe(false);
    heal();
    await expect.poll(async () => isReady(await pod("slow"))).toBe(true);

    await lab.api.delete(`${pods}/slow`);
    await createPod("quick", { nodeName: "node1" });
    await lab.kubectl("delete", "pod", "quick");
    expect((await pod("slow")).metadata.deletionTimestamp).toBeDefined();
    finish();
    await expect.poll(() => lab.api.find(`${pods}/slow`)).toBeUndefined();
    expect(() => lab.simulator.steer("slow", { ip: "localhost" })).toThrow("127.0.0.0/8");
  });

  it("takes a node down, and brings it back rebooted and upgraded", async ({ expect }) => {
    const [name = ""] = await lab.simulator.addNodes(1, { pool: "spare" });
    const node = () => lab.api.get<Node>(`/api/v1/nodes/${name}`);
    await createPod("resident", { nodeSelector: { pool: "spare" } });
    await expect.poll(async () => isReady(await pod("resident"))).toBe(true);
    await lab.simulator.changeNode(name, { ready: false });
    expect(isReady(await node())).toBe(false);
    await expect.poll(async () => isReady(await pod("resident"))).toBe(false);
    await lab.simulator.changeNode(name, { ready: true, bootID: "second", kubeletVersion: "v9.9.9" });
    expect((await node()).status.nodeInfo).toMatchObject({ bootID: "second", kubeletVersion: "v9.9.9" });
    await expect.poll(async () => isReady(await pod("resident"))).toBe(true);
  });

  it("runs the etcd StatefulSet's shape, one member to a node", async ({ expect }) => {
    const etcd = await startEtcdCluster(lab);
    const members = await lab.api.list<Pod>(pods, { labelSelector: etcd.labelSelector });
    expect(members.map(({ spec }) => spec.nodeName)).toEqual(lab.nodes);
    const watcher = await startDownWatcher(lab.api, etcd);
    await lab.api.delete(`${pods}/etcd-1`);
    await etcd.ready();
    expect(watcher.stop()).toMatchObject({ mostDown: 1, worst: ["etcd-1"] });
  });
});

describe("the lab", () => {
  it("applies a CRD and its object together, and reports refusals by status", async ({ expect }) => {
    await lab.api.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.lab.test}
spec:
  group: lab.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
---
{apiVersion: lab.test/v1, kind: Widget, metadata: {name: one}, size: 1}
---
`);
    const widget = { apiVersion: "lab.test/v1", kind: "Widget", metadata: { name: "one" } };
    expect(await lab.api.patch(widget, { size: 2 })).toMatchObject({ size: 2 });
    await expect(lab.api.patch(widget, { size: "big" })).rejects.toMatchObject({ status: 422 });
    await expect(lab.api.create(widget)).rejects.toMatchObject({ status: 409 });
    await lab.api.delete(widget);
    await expect(lab.api.get(widget)).rejects.toMatchObject({ status: 404 });
  });

  it("holds a ServiceAccount to RBAC, and records its requests", async ({ expect }) => {
    const KUBECONFIG = await lab.kubeconfigFor("default", "default");
    const child = lab.spawn("kubectl", ["create", "configmap", "refused"], { KUBECONFIG });
    expect(await text(child.stderr)).toContain("forbidden");
    const user = "system:serviceaccount:default:default";
    await expect
      .poll(() => lab.requests({ user, userAgent: "kubectl", verbs: writeVerbs }))
      .toMatchObject([{ verb: "create", resource: "configmaps", status: 403 }]);
    expect(await lab.requests({ user, userAgent: "another" })).toEqual([]);
  });

  it("restarts NATS with its streams, or without", async ({ expect }) => {
    async function jetStream(subject: string, body = ""): Promise<unknown> {
      const socket = connect(lab.nats.port, "127.0.0.1");
      socket.write(`CONNECT {}\r\nSUB reply 1\r\nPUB $JS.API.${subject} reply ${body.length}\r\n${body}\r\n`);
      try {
        for await (const line of createInterface({ input: socket })) if (line.startsWith("{")) return JSON.parse(line);
        return undefined;
      } finally {
        socket.destroy();
      }
    }
    await jetStream("STREAM.CREATE.kept", '{"name":"kept"}');
    await lab.nats.stop();
    await expect(once(connect(lab.nats.port, "127.0.0.1"), "connect")).rejects.toThrow("ECONNREFUSED");
    await lab.nats.start();
    expect(await jetStream("STREAM.NAMES")).toMatchObject({ total: 1 });
    await lab.nats.start({ emptyStore: true });
    expect(await jetStream("STREAM.NAMES")).toMatchObject({ total: 0 });
  });

  it("restarts the API server, and a watch carries on", async ({ expect }) => {
    await lab.api.create(configMap("before"));
    const seen: string[] = [];
    await lab.api.watch(configMaps, ({ type, object }) => seen.push(`${type} ${object.metadata.name}`));
    expect(seen.splice(0)).toContain("ADDED before");
    await lab.apiServer.stop();
    await expect(lab.api.list(configMaps)).rejects.toThrow(/ECONN|hang up/);
    await lab.apiServer.start();
    await lab.api.delete(configMap("before"));
    await lab.api.create(configMap("after"));
    await expect.poll(() => seen).toEqual(["DELETED before", "ADDED after"]);
  });

  it("runs beside a second, bare lab, whose programs and folder go when it stops", async ({ expect }) => {
    const other = await startLab({ nodes: 0 });
    const ended = once(other.spawn("sleep", ["600"]), "exit");
    try {
      await other.api.create(configMap("elsewhere"));
      expect(await other.api.list("/api/v1/nodes")).toEqual([]);
      expect(await lab.api.find(configMap("elsewhere"))).toBeUndefined();
    } finally {
      await other.stop();
    }
    expect(await ended).toEqual([null, "SIGKILL"]);
    expect(existsSync(other.folder)).toBe(false);
    expect(() => other.spawn("sleep", ["600"])).toThrow("has stopped");
  });

  it("prints commands that reach it", async ({ expect }) => {
    const commands = accessLines(lab).filter((line) => line.startsWith("  "));
    const shell = lab.spawn("sh", ["-c", commands.join("\n")], { KUBECONFIG: `${lab.folder}/absent` });
    expect(await text(shell.stdout)).toMatch(/node\/node3 +Ready/);
  });

  it("adds a thousand ready nodes", async ({ expect }) => {
    await lab.simulator.addNodes(1000, { pool: "many" });
    const nodes = await lab.api.list<Node>("/api/v1/nodes", { labelSelector: "pool=many" });
    expect(nodes.filter(isReady)).toHaveLength(1000);
  });

  it("refuses a senseless number of nodes", async ({ expect }) => {
    await expect(startLab({ nodes: -1 })).rejects.toThrow("cannot have -1 nodes");
    await expect(startLab({ kind: "real", nodes: 500 })).rejects.toThrow("at most 200 real nodes");
  });
});
