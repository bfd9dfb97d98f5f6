import type { Condition, Container, ContainerStatus, Pod, PodStatus } from "./objects.ts";

/** How a simulated pod departs from the usual, which is to run and be ready or, for a Job's pod, to succeed at once. */
export interface PodBehaviour {
  /** It keeps running, though it belongs to a Job. */
  hold?: boolean;
  /** It ends with this code. A pod whose restart policy is Always shows CrashLoopBackOff instead. */
  exitCode?: number;
  /** It does not start, and gives this reason, such as ImagePullBackOff. */
  waiting?: string;
  /** The init container that `hold`, `exitCode` or `waiting` is about. Default: the main containers. */
  initContainer?: string;
  /** It runs, but is not ready. */
  unready?: boolean;
  /** Once deleted, it stays terminating. */
  terminating?: boolean;
  /** Its address, which must be a loopback address. */
  ip?: string;
}

type State = ContainerStatus["state"];

export const hasEnded = ({ status }: Pod) => status.phase === "Succeeded" || status.phase === "Failed";

function withConditions(before: Condition[], values: Record<string, boolean>, now: string): Condition[] {
  const own = Object.entries(values).map(([type, value]) => {
    const status = value ? "True" : "False";
    return (
      before.find((old) => old.type === type && old.status === status) ?? { type, status, lastTransitionTime: now }
    );
  });
  const replaced = before.map((old) => own.find(({ type }) => type === old.type) ?? old);
  return [...replaced, ...own.filter((condition) => !replaced.includes(condition))];
}

/** The status that a kubelet would report. Given its own result back, it gives the same again. */
export function simulatedStatus(pod: Pod, behaviour: PodBehaviour & { ip: string }, now: string): PodStatus {
  const { spec, status } = pod;
  const startedAt = status.startTime ?? now;
  const running: State = { running: { startedAt } };
  const ended = (exitCode: number): State => ({
    terminated: { exitCode, reason: exitCode === 0 ? "Completed" : "Error", startedAt, finishedAt: startedAt },
  });
  const steered = (usual: State): State => {
    if (behaviour.waiting) return { waiting: { reason: behaviour.waiting } };
    if (behaviour.hold) return running;
    if (behaviour.exitCode === undefined) return usual;
    return spec.restartPolicy === "Always" ? { waiting: { reason: "CrashLoopBackOff" } } : ended(behaviour.exitCode);
  };
  const report = ({ name, image }: Container, state: State, ready: boolean): ContainerStatus => ({
    name,
    image,
    imageID: "",
    ready,
    restartCount: 0,
    state,
  });

  const notYet: State = { waiting: { reason: "PodInitializing" } };
  let initialized = true;
  const initContainerStatuses = (spec.initContainers ?? []).map((container) => {
    if (!initialized) return report(container, notYet, false);
    const sidecar = container.restartPolicy === "Always";
    const usual = sidecar ? running : ended(0);
    const state = container.name === behaviour.initContainer ? steered(usual) : usual;
    initialized = sidecar ? state === running : state.terminated?.exitCode === 0;
    return report(container, state, initialized);
  });

  const ofJob = pod.metadata.ownerReferences?.some(({ kind }) => kind === "Job");
  const usual = ofJob ? ended(0) : running;
  const main = behaviour.initContainer ? usual : steered(usual);
  const state = initialized ? main : notYet;
  const ready = state === running && !behaviour.unready;

  let phase = "Pending";
  if (state === running || state.waiting?.reason === "CrashLoopBackOff") phase = "Running";
  if (state.terminated) phase = state.terminated.exitCode === 0 ? "Succeeded" : "Failed";
  if (initContainerStatuses.some((init) => init.state.terminated?.exitCode)) phase = "Failed";

  const conditions = { Initialized: initialized, ContainersReady: ready, Ready: ready };
  return {
    phase,
    startTime: startedAt,
    podIP: behaviour.ip,
    podIPs: [{ ip: behaviour.ip }],
    conditions: withConditions(status.conditions ?? [], conditions, now),
    ...(initContainerStatuses.length > 0 && { initContainerStatuses }),
    containerStatuses: spec.containers.map((container) => report(container, state, ready)),
  };
}

/** The status of a pod whose node has stopped answering: as it was, but not ready. */
export function strandedStatus({ status }: Pod, now: string): PodStatus {
  return { conditions: withConditions(status.conditions ?? [], { Ready: false }, now) };
}
