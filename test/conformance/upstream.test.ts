import { beforeAll, describe, vi } from "vitest";
import { environmentOf, render } from "../deploy/chart.ts";
import { useCluster } from "../support/cluster.ts";
import { convertCases } from "./convert.cases.ts";
import { goingBackCases } from "./going-back.cases.ts";
import { PLAN_NAMESPACES, planCases } from "./plans.cases.ts";
import { UPSTREAM, upstreamText } from "./support.ts";
import { taskCases } from "./tasks.cases.ts";

const CRDS = [
  "system-upgrade-controller/upgrade.cattle.io_plans.yaml",
  "cass-operator/control.k8ssandra.io_cassandratasks.yaml",
  "cass-operator/control.k8ssandra.io_scheduledtasks.yaml",
  "cass-operator/cassandra.datastax.com_cassandradatacenters.yaml",
];

vi.setConfig({ maxConcurrency: 16 });

const RIGHTS = /^(ServiceAccount|(Cluster)?Role(Binding)?)$/;

describe.skipIf(!UPSTREAM)("upstream's kinds, as they are (needs WINDLASS_UPSTREAM_DIR)", () => {
  const cluster = useCluster({ kind: "simulated", nodes: 1, env: { SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT: "99" } });

  /** Starts the two services with the rights and the settings that the chart gives them. */
  const restart = async (isOn) => {
    const services = ["task", "plan-scheduler"];
    const values = { planNamespaces: PLAN_NAMESPACES, serveUpstream: { plans: isOn, tasks: isOn } };
    const [{ all, named }] = await Promise.all([
      render(values),
      ...services.map((name) => cluster.services[name]?.stop()),
    ]);
    await cluster.api.apply(all.filter(({ kind }) => RIGHTS.test(kind)));
    const start = async (service) => {
      const env = Object.entries(environmentOf(named("Deployment", service), () => ""));
      const own = Object.fromEntries(env.filter(([name]) => /^WINDLASS_(PLAN|TASK)_/.test(name)));
      return cluster.start(service, {
        ...own,
        KUBECONFIG: await cluster.lab.kubeconfigFor("windlass", `windlass-${service}`),
      });
    };
    await Promise.all(services.map(start));
  };

  beforeAll(async () => {
    for (const path of CRDS) await cluster.api.apply(upstreamText(path));
    for (const name of ["windlass", "system-upgrade", "contested"]) await cluster.namespace(name);
    const metadata = { namespace: "system-upgrade", name: "system-upgrade" };
    await cluster.api.create({ apiVersion: "v1", kind: "ServiceAccount", metadata });
    await Promise.all([restart(true), cluster.start("pilot-sync")]);
  });

  describe.concurrent("side by side", () => {
    for (const cases of [planCases, taskCases, convertCases]) cases(cluster);
  });
  describe("going back", () => goingBackCases(cluster, restart));
});
