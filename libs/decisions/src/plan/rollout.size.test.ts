import { MAX_IN_FLIGHT } from "@windlass/api/plan-spec";
import { MAX_SPEC_BYTES, storedBytes } from "@windlass/api/size";
import { statusRoom } from "@windlass/controller/status-room";
import { expect, it } from "vitest";
import { reflectPlan } from "../upstream/reflect-plan.ts";
import { aNode, aPlan, meta, NOW, settings } from "./fixtures.ts";
import { Fleet, MAX_NODES } from "./fleet.ts";
import { decide } from "./rollout.ts";
import { resolve } from "./version.ts";

const ROOM = statusRoom({ metadata: {}, spec: "x".repeat(MAX_SPEC_BYTES) });
const uid = "u".repeat(36);
const trouble = { reason: "CreateContainerConfigError", message: "<".repeat(1000) };
const job = { metadata: { ...meta("job"), uid } };
const answer = { state: "Granted" };

const nodeNamed = (name) => {
  const node = aNode(name, { "kubernetes.io/hostname": name.slice(0, 63) });
  return { ...node, metadata: { ...node.metadata, uid }, bootId: "b".repeat(64) };
};

/** Fills a Plan with nodes that wait, fails them all, and tries them again. */
const largestOf = (nameLength, version) => {
  const nodes = new Map(
    Array.from({ length: 600 }, (_, index) => `${index}`.padEnd(nameLength, "n")).map((name) => [
      name,
      nodeNamed(name),
    ]),
  );
  let plan = aPlan(
    { version, concurrency: 1000, maxFailures: 100, retry: { limit: 1, delay: "0s" }, exclusive: false },
    { name: "p".repeat(63) },
  );
  const resolution = resolve(plan, undefined, () => undefined, NOW);
  const fleet = new Fleet(plan, resolution.target.hash, nodes.values());
  const most = { bytes: 0, mirrored: 0, runs: 0, retries: 0 };
  for (let turn = 0; turn < 25; turn++) {
    const found = { answer, trouble, job: turn === 12 ? { ...job, result: trouble } : job };
    const facts = new Map(plan.status?.nodes?.map(({ node }) => [node, found]));
    const { status } = decide({
      plan,
      plans: [],
      resolution,
      problems: [],
      fleet,
      node: (name) => nodes.get(name),
      facts,
      settings,
      now: NOW,
    });
    plan = { ...plan, status: { ...status, observedGeneration: 1 } };
    most.bytes = Math.max(most.bytes, storedBytes(status));
    most.runs = Math.max(most.runs, status.nodes?.length ?? 0);
    most.retries = status.nodes?.filter(({ attempt }) => attempt === 2).length;
  }
  return { ...most, mirrored: storedBytes(reflectPlan({ source: aPlan(), mirror: plan, now: NOW }).status) };
};

it.each([
  ["a cloud's names", 50, "v1.36.3+k3s1", MAX_IN_FLIGHT],
  ["the longest names", 253, "<".repeat(128), 335],
])("fits etcd beside the largest spec, with %s", (_, nameLength, version, runs) => {
  const most = largestOf(nameLength, version);
  expect(most.runs).toBe(runs);
  expect(most.retries).toBeGreaterThan(100);
  expect(Math.max(most.bytes, most.mirrored)).toBeLessThan(ROOM);
});

it("refuses one node more than the most", () => {
  const fleet = new Fleet(
    aPlan(),
    "h",
    Array.from({ length: MAX_NODES }, (_, index) => aNode(`n${index}`, { "plan.upgrade.cattle.io/os": "h" })),
  );
  expect(fleet.problem).toBeUndefined();
  fleet.update("more", aNode("more"));
  expect(fleet.problem).toMatch(/^spec\.nodeSelector: selects more than 10000 nodes/);
});
