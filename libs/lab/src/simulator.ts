import { isIPv4 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Api } from "./api.ts";
import { isReady, type Pod, type PodStatus } from "./objects.ts";
import { readyCondition, simulatedNode } from "./simulated-node.ts";
import { hasEnded, type PodBehaviour, simulatedStatus, strandedStatus } from "./simulated-pod.ts";
import { ApiError, hasStatus } from "./transport.ts";

/** A pod matches if it has all that is given. A string is a pod's name. */
export type PodMatch =
  | string
  | { name?: string; namespace?: string; node?: string; labels?: Record<string, string> }
  | ((pod: Pod) => boolean);

export interface NodeChange {
  /** A node that is not ready starts no pod and finishes no deletion, and its pods are not ready. */
  ready?: boolean;
  bootID?: string;
  kubeletVersion?: string;
}

/** Stands in for the kubelets of any number of nodes. */
export interface Simulator {
  /** Registers ready nodes, numbered on from the last, and gives their names. */
  addNodes(count: number, labels?: Record<string, string>): Promise<string[]>;
  changeNode(name: string, change: NodeChange): Promise<void>;
  /** Applies to matching pods, present and future, until the function that it gives is called. Later rules win. */
  steer(match: PodMatch, behaviour: PodBehaviour): () => void;
}

const concurrency = 32;

function matches(pod: Pod, match: PodMatch): boolean {
  if (typeof match === "function") return match(pod);
  if (typeof match === "string") return pod.metadata.name === match;
  const { name = pod.metadata.name, namespace = pod.metadata.namespace, node = pod.spec.nodeName, labels = {} } = match;
  return (
    name === pod.metadata.name &&
    namespace === pod.metadata.namespace &&
    node === pod.spec.nodeName &&
    Object.entries(labels).every(([key, value]) => pod.metadata.labels?.[key] === value)
  );
}

export async function startSimulator(api: Api, stopped: AbortSignal, log: (line: string) => void): Promise<Simulator> {
  const { gitVersion } = await api.get<{ gitVersion: string }>("/version");
  const nodeIsReady = new Map<string, boolean>();
  const pods = new Map<string, Pod>();
  const rules = new Set<{ match: PodMatch; behaviour: PodBehaviour }>();
  const due = new Set<string>();
  const busy = new Set<string>();
  let addresses = 0;
  let nodeCount = 0;

  // Loopback, so that whatever calls a simulated pod stays on this machine.
  function nextAddress(): string {
    const index = addresses++;
    return `127.${64 + Math.floor(index / 62_500)}.${Math.floor(index / 250) % 250}.${1 + (index % 250)}`;
  }

  async function sync(pod: Pod): Promise<void> {
    const { name, namespace, uid, resourceVersion, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const now = new Date().toISOString().replace(/\.\d+/, "");
    const report = async (status: PodStatus) => {
      if (isDeepStrictEqual({ ...pod.status, ...status }, pod.status)) return;
      await api.patch(`${path}/status`, { metadata: { resourceVersion }, status });
    };

    const nodeReady = nodeIsReady.get(pod.spec.nodeName ?? "");
    if (nodeReady === undefined) return;
    if (!nodeReady) return isReady(pod) ? report(strandedStatus(pod, now)) : undefined;

    const behaviour: PodBehaviour = {};
    for (const rule of rules) if (matches(pod, rule.match)) Object.assign(behaviour, rule.behaviour);
    const ip = behaviour.ip ?? pod.status.podIP ?? nextAddress();

    if (!deletionTimestamp) return hasEnded(pod) ? undefined : report(simulatedStatus(pod, { ...behaviour, ip }, now));
    if (behaviour.terminating) return;
    // A finalizer's owner, such as the Job controller, waits to see how the pod ended.
    if (pod.metadata.finalizers?.length && !hasEnded(pod)) {
      const killed = { ...pod, spec: { ...pod.spec, restartPolicy: "Never" } };
      return report(simulatedStatus(killed, { exitCode: 143, ip }, now));
    }
    if (deletionGracePeriodSeconds) await api.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  async function work(uid: string, pod: Pod): Promise<void> {
    try {
      await sync(pod);
    } catch (error) {
      // After 404 or 409 the watch brings the newer state.
      if (hasStatus(error, 404, 409) || stopped.aborted) return;
      if (error instanceof ApiError) log(`Simulating ${pod.metadata.name}: ${error.message}`);
      await sleep(500);
      due.add(uid);
    } finally {
      busy.delete(uid);
      dispatch();
    }
  }

  function dispatch(): void {
    for (const uid of due) {
      if (busy.size >= concurrency || stopped.aborted) return;
      if (busy.has(uid)) continue;
      due.delete(uid);
      const pod = pods.get(uid);
      if (!pod) continue;
      busy.add(uid);
      void work(uid, pod);
    }
  }

  function revisit(match: PodMatch): void {
    for (const [uid, pod] of pods) if (matches(pod, match)) due.add(uid);
    dispatch();
  }

  await api.watch<Pod>("/api/v1/pods", ({ type, object }) => {
    const { uid = "" } = object.metadata;
    if (type === "DELETED") return void pods.delete(uid);
    pods.set(uid, object);
    due.add(uid);
    dispatch();
  });

  return {
    async addNodes(count, labels = {}) {
      const names = Array.from({ length: count }, () => `node${++nodeCount}`);
      const remaining = names.values();
      const register = async () => {
        for (const name of remaining) {
          await api.create(simulatedNode(name, gitVersion, labels));
          nodeIsReady.set(name, true);
        }
      };
      await Promise.all(Array.from({ length: concurrency }, register));
      revisit(() => true);
      return names;
    },
    async changeNode(name, { ready, ...nodeInfo }) {
      if (!nodeIsReady.has(name)) throw new Error(`The lab has no node named ${name}.`);
      const conditions = ready === undefined ? undefined : [readyCondition(ready)];
      await api.patch(`/api/v1/nodes/${name}/status`, { status: { conditions, nodeInfo } });
      if (ready !== undefined) nodeIsReady.set(name, ready);
      revisit({ node: name });
    },
    steer(match, behaviour) {
      const { ip } = behaviour;
      if (ip !== undefined && !(isIPv4(ip) && ip.startsWith("127."))) {
        throw new Error(`A simulated pod's address must be in 127.0.0.0/8, and ${ip} is not.`);
      }
      const rule = { match, behaviour };
      rules.add(rule);
      revisit(match);
      return () => {
        rules.delete(rule);
        revisit(match);
      };
    },
  };
}
