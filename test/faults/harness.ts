import { crdOf } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";
import { startLab } from "@windlass/lab/lab";
import { bareCrd, DATACENTER_CRD } from "../cassandra/datacenter.ts";
import { runIdIn, startHistory } from "./history.ts";
import { followRemovals } from "./removals.ts";
import { seed } from "./seed.ts";
import { isFullRun } from "./settings.ts";

const UPSTREAM_CRDS = [
  DATACENTER_CRD,
  bareCrd("control.k8ssandra.io", "v1alpha1", "CassandraTask"),
  bareCrd("control.k8ssandra.io", "v1alpha1", "ScheduledTask"),
  bareCrd("upgrade.cattle.io", "v1", "Plan"),
];

const BOOT_MS = 400;
/** On a pod: how many milliseconds it takes to become Ready, if not `BOOT_MS`. */
export const BOOT_ANNOTATION = "boot-ms";

/** Simulated pods are ready, and Jobs complete, at once. Without a delay, two disruptions would never overlap. */
const slowDownPods = (lab) => {
  const [booting, booted] = [new Set(), new Set()];
  const isBooting = ({ metadata: { uid, namespace, name, annotations }, spec }) => {
    if (booted.has(uid) || !runIdIn(name) || !spec.nodeName) return false;
    if (!booting.has(uid)) {
      booting.add(uid);
      setTimeout(
        () => booted.add(uid) && lab.simulator.steer({ namespace, name }, {})(),
        Number(annotations?.[BOOT_ANNOTATION] ?? BOOT_MS),
      );
    }
    return true;
  };
  lab.simulator.steer(isBooting, { hold: true, unready: true });
};

/** The one lab that all the installations share, with the oracle's sources. */
export const startHarness = async () => {
  const lab = await startLab({ nodes: 0, audit: true });
  await lab.api.apply([...KINDS.map(crdOf), ...(isFullRun ? UPSTREAM_CRDS : [])]);
  slowDownPods(lab);
  const [counts, notes] = [new Map(), []];
  return {
    lab,
    history: await startHistory(lab.api),
    removals: followRemovals(lab),
    /** By scenario: the writes of its run without a fault. */
    writes: new Map(),
    /** Counts what has been tried. `stop` prints the counts and the `notes`. */
    count: (what, by = 1) => void counts.set(what, (counts.get(what) ?? 0) + by),
    notes,
    async stop() {
      await lab.stop();
      const lines = [...counts].toSorted().map(([what, count]) => `${String(count).padStart(6)}  ${what}`);
      process.stdout.write(`\nWINDLASS_FAULTS_SEED=${seed}\n${[...lines, ...notes].join("\n")}\n`);
    },
  };
};
