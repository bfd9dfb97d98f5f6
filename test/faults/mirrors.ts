// Scenarios that begin with an object of upstream's, which Windlass serves through a mirror of its own kind.
import { startDatacenter } from "./cassandra.ts";
import { ALL_UP, PILOT, PLAN, PLAN_DONE, planSpec, TASK, UNTOUCHED, withWorkload } from "./scenarios.ts";

export const SERVE_UPSTREAM = { WINDLASS_PLAN_SERVE_UPSTREAM: "true", WINDLASS_TASK_SERVE_UPSTREAM: "true" };

/** Creates the source, and gives it once it says that it has ended. */
const playSource = async (run, { metadata, ...source }, hasEnded) => {
  const { api } = run.installation.harness.lab;
  const made = await api.create({ ...source, metadata: { namespace: run.installation.namespace, ...metadata } });
  return run.until(`the ${source.kind} to end`, async () => {
    const now = await api.get(made);
    return hasEnded(now) && now;
  });
};

const cleanupOf = ({ datacenter }) => ({
  datacenter: { name: datacenter.metadata.name },
  jobs: [{ name: "tidy", command: "cleanup" }],
});
const ON_DATACENTER = {
  services: [TASK, PILOT],
  victims: [TASK],
  env: SERVE_UPSTREAM,
  hasMembers: true,
  setUp: (run) => startDatacenter(run, 0),
  isDone: (run, pod) => run.ring.jobs.some((job) => job.pod === pod),
};
const CLEANED_UP = ["db-0", "db-1"].map((pod) => `call ${pod} /api/v1/ops/keyspace/cleanup`);

const mirroredTask = {
  name: "CassandraTask",
  ...ON_DATACENTER,
  async play(run) {
    const source = {
      apiVersion: "control.k8ssandra.io/v1alpha1",
      kind: "CassandraTask",
      metadata: { name: `${run.id}-task`, annotations: { "windlass.ops/job": "{idempotent: false}" } },
      spec: cleanupOf(run),
    };
    const { status } = await playSource(
      run,
      source,
      ({ metadata }) => metadata.labels?.["control.k8ssandra.io/status"] === "completed",
    );
    const { succeeded = 0, failed = 0 } = status;
    if (succeeded + failed !== 2 || succeeded > run.calls().length)
      throw new Error(`after ${run.calls().length} calls, the CassandraTask says ${JSON.stringify(status)}`);
  },
  ends: [...ALL_UP, ...UNTOUCHED, "Task task: Succeeded 2/0", ...CLEANED_UP],
};

/** cass-operator last ran it three ticks ago. That must make one run, and the source must say so for its return. */
const mirroredSchedule = {
  name: "ScheduledTask",
  ...ON_DATACENTER,
  async play(run) {
    const { namespace, harness } = run.installation;
    const name = `${run.id}-cleanup`;
    const path = `/apis/control.k8ssandra.io/v1alpha1/namespaces/${namespace}/scheduledtasks/${name}`;
    await harness.lab.api.create({
      apiVersion: "control.k8ssandra.io/v1alpha1",
      kind: "ScheduledTask",
      metadata: { namespace, name, annotations: { "windlass.ops/job": "{idempotent: false}" } },
      spec: { schedule: "@every 1h", taskDetails: cleanupOf(run) },
    });
    const lastExecution = new Date(Date.now() - 3 * 3_600_000).toISOString();
    await run.patch(`${path}/status`, { status: { lastExecution } });
    await run.until("the run to end", () => run.all("Task").some(({ status }) => status?.completionTime));
    await run.until("the ScheduledTask to tell of the run", async () => {
      const { status } = await harness.lab.api.get(path);
      return status.lastExecution > lastExecution && Date.parse(status.nextSchedule) > Date.now();
    });
  },
  ends: [...ALL_UP, ...UNTOUCHED, "Task cleanup: Pending 0/0", "Task cleanup-copy: Succeeded 2/0", ...CLEANED_UP],
};

const mirroredPlan = {
  name: "Upstream's Plan",
  services: [PLAN, PILOT],
  victims: [PLAN],
  env: SERVE_UPSTREAM,
  ...withWorkload(1),
  async play(run) {
    const metadata = { name: `${run.id}-os` };
    const source = { apiVersion: "upgrade.cattle.io/v1", kind: "Plan", metadata, spec: planSpec(run) };
    await playSource(run, source, ({ status }) =>
      status?.conditions?.some(({ type, status: holds }) => type === "Complete" && holds === "True"),
    );
    const { api } = run.installation.harness.lab;
    const marked = await api.list("/api/v1/nodes", { labelSelector: `plan.upgrade.cattle.io/${metadata.name}` });
    if (marked.length < 2) throw new Error(`upstream's Plan is complete with ${marked.length} nodes upgraded`);
  },
  ends: [...ALL_UP, ...PLAN_DONE],
};

export const MIRROR_SCENARIOS = [mirroredTask, mirroredSchedule, mirroredPlan];
