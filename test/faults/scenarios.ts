// A scenario has a `setUp`, which runs without faults, a `play`, during which they are injected, and the state in which
// it `ends`. Its `victims` are the services that are killed at each of their writes. With a command that the oracle does
// not know, `isDone(run, pod)` says whether that pod has really had it.
import { findCondition } from "@windlass/api/status";
import { isMember, isUp } from "./oracle.ts";

export const [TASK, PLAN, PILOT, COLLECTOR] = ["task", "plan-scheduler", "pilot-sync", "ownership-garbage-collector"];

/** `spec` and `pod` add to the StatefulSet's spec and to its pods' metadata. */
export const makeWorkload = (run, options = {}) => {
  const {
    name = "db",
    replicas = 2,
    driver = "ready",
    annotations,
    spec,
    pod,
    nodeSelector,
    nodeName,
    hostPort = 7000,
    ownerReferences,
  } = options;
  const labels = { run: run.id, workload: name };
  return run.make("StatefulSet", name, {
    metadata: {
      ownerReferences,
      labels: { "windlass.ops/pilot": driver },
      annotations: { "windlass.ops/max-unavailable": String(run.budget), ...annotations },
    },
    spec: {
      replicas,
      podManagementPolicy: "Parallel",
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, ...pod },
        spec: {
          nodeName,
          nodeSelector: { run: run.id, ...nodeSelector },
          // The host port keeps the members on different nodes.
          containers: [{ name: "main", image: "lab/busybox:1", ports: [{ containerPort: hostPort, hostPort }] }],
        },
      },
      ...spec,
    },
  });
};

export const upMembers = (run) => run.all("Pod").filter((pod) => isMember(pod) && isUp(pod));

export const untilHealthy = (run, count = 2) =>
  run.until(`${count} healthy Pilots`, () => {
    const up = upMembers(run).map(({ metadata }) => metadata.uid);
    const healthy = run.all("Pilot").filter(({ status }) => status?.health === "Healthy" && up.includes(status.podUid));
    return healthy.length === count;
  });

export const scale = async (run, replicas) => {
  for (const pod of run.all("Pod"))
    if (run.members.indexOf(pod.metadata.name) >= replicas) run.deletedByTest.add(pod.metadata.uid);
  await run.patch(run.get("StatefulSet", "db"), { spec: { replicas } });
  await run.until(
    `${replicas} members`,
    () => upMembers(run).length === replicas && run.all("Pod").length === replicas,
  );
};

/** `optionsFor(run)` returns the options of `makeWorkload`. */
export const withWorkload = (restarts, budget = 1, optionsFor = () => ({})) => ({
  hasMembers: true,
  async setUp(run) {
    Object.assign(run, { restarts, budget });
    if (restarts > 0) for (const member of run.members) run.deletable.add(`pods/${member}`);
    await makeWorkload(run, optionsFor(run));
    await untilHealthy(run);
    await run.until("the size to be recorded", () => run.get("Pilot", "db-0").status.size);
  },
});

export const call = (run, name) => ({
  name,
  command: "http",
  args: { port: run.port, method: "POST", path: `/${name}` },
});
export const RESTART = { name: "bounce", command: "restart" };

export const makeTask = (run, jobs, name = "task", more = {}) =>
  run.make("Task", name, { spec: { statefulSet: { name: `${run.id}-db` }, jobs, ...more } });

export const untilEnded = (run, { metadata }) =>
  run.until("the Task to end", () => run.present.get(metadata.uid)?.status?.completionTime);

export const untilPhase = (run, { kind, metadata }, ...phases) =>
  run.until(`the ${kind} to be ${phases.join(" or ")}`, () =>
    phases.includes(run.present.get(metadata.uid)?.status?.phase),
  );

const playTask = async (run) => untilEnded(run, await makeTask(run, [call(run, "snapshot"), RESTART]));

export const playRestart = async (run) => untilEnded(run, await makeTask(run, [RESTART]));

/** Changes the pod template, as `kubectl rollout restart` does. */
export const startRollout = (run) =>
  run.patch(run.get("StatefulSet", "db"), { spec: { template: { metadata: { annotations: { rolled: "true" } } } } });

export const untilRolledOut = (run) =>
  run.until(
    "the rollout to end",
    () => upMembers(run).filter(({ metadata }) => metadata.annotations?.rolled).length === 2,
  );

export const planSpec = (run, how = { drain: {} }) => ({
  version: "v2",
  concurrency: 2,
  nodeSelector: { matchLabels: { run: run.id } },
  upgrade: { image: "lab/busybox:1" },
  ...how,
});

export const makePlan = (run, how) => run.make("Plan", "os", { spec: planSpec(run, how) });

export const playPlan = async (run, how) => untilPhase(run, await makePlan(run, how), "Succeeded", "Failed");

export const ALL_UP = ["db-0", "db-1"].flatMap((name) => [`Pod ${name}: up`, `Pilot ${name}: Present Healthy`]);
export const UNTOUCHED = ["Node: untouched", "Node: untouched"];
export const PLAN_DONE = ["Plan os: Succeeded 2/0", "Node: upgraded", "Node: upgraded"];
export const RESTARTED = "Task task: Succeeded 2/0";
const TASK_DONE = [RESTARTED, "call db-0 /snapshot", "call db-1 /snapshot"];

/** A call that must not be repeated on each member, and then a restart. */
export const task = {
  name: "Task",
  services: [TASK, PILOT],
  victims: [TASK],
  ...withWorkload(1),
  play: playTask,
  ends: [...ALL_UP, ...UNTOUCHED, ...TASK_DONE],
};

/** Both nodes may start at once, so only the permits keep them apart. */
export const plan = {
  name: "Plan",
  services: [PLAN, PILOT],
  victims: [PLAN],
  ...withWorkload(1),
  play: (run) => playPlan(run),
  ends: [...ALL_UP, ...PLAN_DONE],
};

export const combined = {
  name: "Plan and Task",
  services: [TASK, PLAN, PILOT],
  victims: [TASK, PLAN, PILOT],
  ...withWorkload(2),
  play: (run) => Promise.all([playTask(run), playPlan(run)]),
  ends: [...ALL_UP, ...PLAN_DONE, ...TASK_DONE],
};

/** A workload is enrolled, grows, is cleaned up once, and shrinks until a Pilot retires. */
export const pilot = {
  name: "Pilot",
  services: [PILOT, TASK],
  victims: [PILOT],
  hasMembers: true,
  async setUp(run) {
    run.deletable.add(`pilots/${run.id}-db-1`);
    await makeTask(run, [call(run, "cleanup")], "cleanup", { suspend: true });
    await run.until("the template to be seen", () => run.get("Task", "cleanup")?.status);
  },
  async play(run) {
    await makeWorkload(run, { replicas: 1, annotations: { "windlass.ops/after-scale-up": `${run.id}-cleanup` } });
    await run.until(
      "the size to be recorded",
      () => run.get("Pilot", "db-0")?.status?.size && run.get("StatefulSet", "db"),
    );
    await scale(run, 2);
    await run.until("the clean-up to end", () => run.all("Task").some(({ status }) => status?.completionTime));
    await scale(run, 1);
    await run.until("the Pilot to go", () => !run.get("Pilot", "db-1"));
  },
  ends: [
    ...ALL_UP.filter((line) => line.includes("db-0")),
    ...UNTOUCHED,
    "Task cleanup: Waiting 0/0",
    "Task cleanup-copy: Succeeded 2/0",
    "call db-0 /cleanup",
    "call db-1 /cleanup",
  ],
};

/** A schedule has missed its ticks, which must make exactly one run. */
export const schedule = {
  name: "Schedule",
  services: [TASK, PILOT],
  victims: [TASK],
  ...withWorkload(0),
  async play(run) {
    const since = new Date(Date.now() - 3 * 3_600_000).toISOString();
    await makeTask(run, [call(run, "cleanup")], "cleanup", { schedule: { cron: "@every 1h", since } });
    await run.until("the run to end", () => run.all("Task").some(({ status }) => status?.completionTime));
  },
  ends: [
    ...ALL_UP,
    ...UNTOUCHED,
    "Task cleanup: Pending 0/0",
    "Task cleanup-copy: Succeeded 2/0",
    "call db-0 /cleanup",
    "call db-1 /cleanup",
  ],
};

export const refTo = ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, name: metadata.name });

/** Makes an Ownership, and waits until it has its owner and all its dependents. */
export const bind = async (run, owner, dependents, more = {}) => {
  const spec = { serviceAccountName: "cleaner", gracePeriod: "0s", owner: refTo(owner), dependents, ...more };
  const link = await run.make("Ownership", "link", { spec });
  await run.until("the Ownership to be bound and linked", () => {
    const { status } = run.present.get(link.metadata.uid) ?? {};
    return status?.phase === "Bound" && findCondition(status, "DependentsLinked")?.status === "True";
  });
  return link;
};

export const addDependent = (run, owner, dependent) => {
  run.dependents.set(dependent.metadata.uid, owner.metadata.uid);
  run.deletable.add(`${dependent.kind.toLowerCase()}s/${dependent.metadata.name}`);
};

/** Of an owner's three dependents, two go with it and one is marked to be kept. An unrelated Secret must stay. */
export const ownership = {
  name: "Ownership",
  services: [COLLECTOR],
  victims: [COLLECTOR],
  async play(run) {
    const labels = { dc: run.id };
    const [owner, named, selected] = await Promise.all([
      run.make("ConfigMap", "owner"),
      run.make("ConfigMap", "named"),
      run.make("Secret", "selected", { metadata: { labels } }),
      run.make("Secret", "kept", { metadata: { labels: { ...labels, "windlass.ops/keep": "true" } } }),
      run.make("Secret", "stranger"),
    ]);
    for (const dependent of [named, selected]) addDependent(run, owner, dependent);
    const link = await bind(run, owner, [
      refTo(named),
      { apiVersion: "v1", kind: "Secret", selector: { matchLabels: labels } },
    ]);
    await run.remove(owner);
    await untilPhase(run, link, "Collected", "Released");
  },
  ends: ["Ownership link: Collected 2/1", "Secret kept: present", "Secret stranger: present"],
};

export const SCENARIOS = [task, plan, pilot, ownership, combined];
