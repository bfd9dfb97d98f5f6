import { MAX_DEPENDENTS } from "@windlass/api/ownership";
import { MAX_SPEC_BYTES, storedBytes } from "@windlass/api/size";
import { statusRoom } from "@windlass/controller/status-room";
import { expect, it } from "vitest";
import { previewCollection } from "./collection.ts";
import { clusterName } from "./identity.ts";
import { dependent, NOW, ownership, pass, ref } from "./samples.test-data.ts";
import { MAX_CLUSTERS, specProblem } from "./validation.ts";

const long = (start, filler = "x") => `${start}`.padEnd(253, filler);
const clusterAt = (index) => ({ secretName: long(index), key: long("", "<"), context: long("", "<") });
const MARKS = [{ annotations: { "windlass.ops/keep": "true" } }, { namespace: "unlisted" }];

it("fits etcd beside the largest spec, with the most dependents, clusters and notes", () => {
  const entries = Array.from({ length: 1000 }, (_, index) => ({
    ...ref(`d${index}`),
    ...(index < MAX_CLUSTERS && { cluster: clusterAt(index) }),
  }));
  const found = Array.from({ length: MAX_DEPENDENTS }, (_, index) => ({
    ...dependent(index < 1000 ? long(index, "<") : `d${index}`, index < 200 ? MARKS[index % 2] : {}),
  }));
  const view = {
    entries: entries.map((_, index) => found.slice(20 * index, 20 * index + 20)),
    clusters: new Map(entries.map(({ cluster }) => [clusterName(cluster), "u".repeat(128)])),
  };
  const { next, binding } = pass(ownership({ dependents: entries, dryRun: true }), view);
  const guards = { rivals: [], workloads: new Map([["home ", []]]), volumes: new Map() };
  const { status } = previewCollection(next, next.status, binding, guards, NOW);
  const lengths = ["linked", "named", "clusters", "wouldDelete", "holds", "kept"].map((key) => status[key].length);
  expect(lengths).toEqual([MAX_DEPENDENTS, 1000, MAX_CLUSTERS, 500, 50, 50]);
  expect(specProblem(next.spec)).toBeUndefined();
  expect(storedBytes(status)).toBeLessThan(statusRoom({ metadata: {}, spec: "x".repeat(MAX_SPEC_BYTES) }));
});
