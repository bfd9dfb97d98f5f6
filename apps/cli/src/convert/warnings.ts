import type { PlanSpec } from "@windlass/api/plan-spec";
import type { TaskJob, TaskSpec } from "@windlass/api/task";

/** Each is `field: what differs`. */
const present = (warnings: ReadonlyArray<string | false | undefined>): Array<string> =>
  warnings.filter((warning) => typeof warning === "string");

export const planWarnings = (spec: PlanSpec): Array<string> => {
  const { drain, window } = spec;
  const [step, earlier] = spec.prepare?.args ?? [];
  return present([
    !spec.harmless &&
      "spec: each node now waits for a permit and then for its workloads' health, and a failed node stops the rollout",
    (spec.concurrency ?? 0) < 1 && "spec.concurrency: the Plan is not valid until this is 1 or more",
    !spec.nodeSelector && "spec.nodeSelector: the Plan is not valid without it; {} selects every node",
    window && !window.days && "spec.window: the Plan is not valid without days",
    !spec.version && !!spec.channel && !spec.allowDowngrade && "spec.channel: a lower version is held, not followed",
    step === "prepare" &&
      !!earlier &&
      `spec.prepare: k3s's step waits for the upgrade.cattle.io Plan ${earlier} while that CRD is installed; ` +
        `replace it with after: [${earlier}]`,
    drain && !drain.timeout && "spec.drain: without a timeout, a blocked drain waits beyond the Job's deadline",
    typeof drain?.timeout === "number" &&
      drain.timeout > 0 &&
      drain.timeout < 1e9 &&
      `spec.drain.timeout: means ${drain.timeout} seconds, not nanoseconds`,
  ]);
};

const jobWarnings = ({ command, args }: TaskJob, index: number): Array<string> => {
  const field = `spec.jobs[${index}]`;
  if (command === "replacenode") return [`${field}.command: succeeds only once the new node has joined`];
  if (command !== "restart") return [];
  return present([
    `${field}.command: evicts each pod under a permit, and stops at one that does not come back`,
    !!args?.pod_name && `${field}.args.pod_name: only this pod restarts; cass-operator ignores it`,
    args?.fast && !!args.rack && !args.force && `${field}.args.fast: now waits until the other racks are healthy`,
  ]);
};

export const taskWarnings = ({ jobs = [], maxConcurrentPods, schedule }: TaskSpec): Array<string> =>
  present([
    ...jobs.flatMap(jobWarnings),
    jobs.length > 1 && "spec.jobs: all of them run, in order; cass-operator runs none",
    maxConcurrentPods > 100 && "spec.maxConcurrentPods: counts as 100",
    maxConcurrentPods === 0 && "spec.maxConcurrentPods: counts as 1; cass-operator starts no pod",
    schedule &&
      `spec.schedule: its runs are Tasks that go with it, and ${schedule.historyLimit} of each outcome are kept`,
  ]);
