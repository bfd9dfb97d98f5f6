import { describe, vi } from "vitest";
import { useCluster } from "../support/cluster.ts";
import { drainCases } from "./cases/drain.ts";
import { exclusiveCases } from "./cases/exclusive.ts";
import { failureCases } from "./cases/failures.ts";
import { manifestCases } from "./cases/manifests.ts";
import { pathCases } from "./cases/node-path.ts";
import { pacingCases } from "./cases/pacing.ts";
import { restartCases } from "./cases/restarts.ts";
import { validationCases } from "./cases/validation.ts";
import { versionCases } from "./cases/versions.ts";

vi.setConfig({ maxConcurrency: 16 });

describe("Plans on simulated nodes", () => {
  const cluster = useCluster({
    kind: "simulated",
    nodes: 0,
    services: ["plan-scheduler", "pilot-sync"],
    env: {
      WINDLASS_PLAN_NAMESPACES: "default,system-upgrade",
      WINDLASS_PLAN_POLL_INTERVAL: "300ms",
      WINDLASS_PLAN_CHANNEL_TIMEOUT: "3s",
    },
  });

  describe.concurrent("side by side", () => {
    for (const cases of [exclusiveCases, pacingCases, failureCases, pathCases, drainCases, versionCases])
      cases(cluster);
    validationCases(cluster);
  });
  describe("across restarts and outages", () => restartCases(cluster));
  describe("from manifests", () => manifestCases(cluster));
});
