import { beforeAll } from "vitest";
import { useCluster } from "../support/cluster.ts";
import { DATACENTER_CRD } from "./datacenter.ts";
import { decommissionCases } from "./decommission.cases.ts";
import { disruptionCases } from "./disruption.cases.ts";
import { maintenanceCases } from "./maintenance.cases.ts";
import { searchCases } from "./search.cases.ts";

// The cases share one lab, since starting it takes longer than most of them.
const cluster = useCluster({ kind: "simulated", nodes: 3 });

beforeAll(async () => {
  await cluster.api.apply([DATACENTER_CRD]);
  await Promise.all([cluster.start("task"), cluster.start("pilot-sync")]);
});

maintenanceCases(cluster);
searchCases(cluster);
disruptionCases(cluster);
decommissionCases(cluster);
