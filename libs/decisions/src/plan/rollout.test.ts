import type { Plan } from "@windlass/api/plan";
import { MAX_IN_FLIGHT } from "@windlass/api/plan-spec";
import type { NodeRun } from "@windlass/api/plan-status";
import { expect, it } from "vitest";
import { aNode, aPlan, aRun, meta, NOW, settings } from "./fixtures.ts";
import { Fleet } from "./fleet.ts";
import { planHash } from "./hash.ts";
import type { NodeView } from "./node.ts";
import { decide } from "./rollout.ts";
import type { StepFacts } from "./steps.ts";
import { resolve } from "./version.ts";

const HASH = planHash(aPlan(), "v1", []);
const pair = [aNode("n1"), aNode("n2")];
const granted = { answer: { state: "Granted", reason: "Granted", message: "" } } as const;
const job = { metadata: meta("job"), planUid: "uid-os", hasTtl: false };

const pass = (plan: Plan, nodes: ReadonlyArray<NodeView>, facts: (run: NodeRun) => StepFacts = () => ({})) => {
  const resolution = resolve(plan, undefined, () => undefined, NOW);
  const byName = new Map(nodes.map((node) => [node.metadata.name, node]));
  return decide({
    plan,
    plans: [plan],
    resolution,
    problems: [],
    fleet: new Fleet(plan, resolution.target?.hash ?? "", nodes),
    node: (name) => byName.get(name),
    facts: new Map(plan.status?.nodes?.map((run) => [run.node, facts(run)])),
    settings,
    now: NOW,
  });
};

const inFlight = (plan: Plan, ...runs: ReadonlyArray<Partial<NodeRun>>): Plan => {
  const since = new Date(NOW).toISOString();
  const nodes = runs.map((run) => aRun({ hash: HASH, ...run }));
  const permits = nodes.map(
    ({ node, step }) => ({ id: node, node, since, state: step === "permit" ? "Requested" : "Held" }) as const,
  );
  return { ...plan, status: { latestHash: HASH, rollout: { since }, nodes, permits } };
};

it("touches no node before its permit is granted, and records the permit as held with the first touch", () => {
  const plan = aPlan({ drain: {} });
  const asking = pass(plan, pair);
  expect([asking.status.permits?.map(({ state }) => state), asking.actions]).toEqual([["Requested"], []]);
  const { status, actions } = pass({ ...plan, status: asking.status }, pair, () => granted);
  expect(status).toMatchObject({ permits: [{ state: "Held" }], nodes: [{ step: "cordon" }] });
  expect(actions).toMatchObject([{ action: { type: "PatchNode", patch: { spec: { unschedulable: true } } } }]);
});

it("does not use a permit that comes in the same pass as another node's failure", () => {
  const plan = inFlight(aPlan({ concurrency: 2, cordon: true }), { node: "n1", step: "permit" }, { node: "n2" });
  const failed = { job: { ...job, result: { reason: "BackoffLimitExceeded", message: "" } } };
  const { status, actions } = pass(plan, pair, ({ step }) => (step === "permit" ? granted : failed));
  expect([status.phase, status.nodes, status.permits, actions]).toEqual(["Failed", undefined, undefined, []]);
});

it.each(["pull", "prepare"] as const)(
  "records a failure at %s, though the stop that it causes recalls that step",
  (step) => {
    const failed = { job: { ...job, result: { reason: "DeadlineExceeded", message: "" } } };
    const { status } = pass(inFlight(aPlan(), { step }), pair, () => failed);
    expect(status).toMatchObject({ phase: "Failed", failures: [{ step, keepsCordon: undefined }] });
  },
);

it("stays Failed when its window shuts", () => {
  const plan = inFlight(aPlan({ window: { days: ["mon"], startTime: "1", endTime: "2" } }), {});
  const { status } = pass(plan, pair, () => ({ job: { ...job, result: { reason: "DeadlineExceeded", message: "" } } }));
  expect(pass({ ...plan, status }, pair).status.phase).toBe("Failed");
});

it("withdraws a superseded run only when it is sure that its upgrade has no Job", () => {
  const moved = inFlight(aPlan({ version: "v2" }), {});
  const versions = (facts: StepFacts) => pass(moved, pair, () => facts).status.nodes?.map(({ version }) => version);
  expect([versions({ job }), versions({}), versions({ job: null })]).toEqual([["v1"], ["v1"], ["v2"]]);
});

it("takes no failed look-up for a missing Job or an empty node", () => {
  const trouble = { reason: "LookUpFailed", message: "no answer" };
  const plan = inFlight(
    aPlan({ concurrency: 2, drain: {} }),
    { node: "n1", jobUid: "j" },
    { node: "n2", step: "drain" },
  );
  const cordoned = pair.map((node) => ({ ...node, unschedulable: true }));
  const { status, actions } = pass(plan, cordoned, () => ({ trouble }));
  expect(status.nodes).toMatchObject([
    { step: "upgrade", ...trouble },
    { step: "drain", ...trouble },
  ]);
  expect(actions).toEqual([]);
});

it("keeps an opt-out that was set during the upgrade", () => {
  const node = aNode("n1", { "plan.upgrade.cattle.io/os": "disabled" });
  const { status, actions } = pass(inFlight(aPlan(), {}), [node], () => ({ job: { ...job, result: "Complete" } }));
  expect([status.nodes?.[0]?.step, actions]).toEqual(["members-healthy", []]);
});

it("fails a node that is not back in time, and keeps it cordoned", () => {
  const since = new Date(NOW - 61_000).toISOString();
  const plan = inFlight(aPlan({ readiness: { timeout: "1m" } }), { step: "node-ready", since });
  const { failures } = pass(plan, [{ ...aNode("n1"), ready: false }]).status;
  expect(failures).toMatchObject([{ reason: "NodeNotBack", keepsCordon: true }]);
});

it("has a status that does not grow with the fleet, and that a second pass leaves as it is", () => {
  const fleetOf = (count: number) => Array.from({ length: count }, (_, index) => aNode(`n${10_000 + index}`));
  const plan = aPlan({ concurrency: 25 });
  const [small, large] = [pass(plan, fleetOf(50)), pass(plan, fleetOf(5000))];
  expect(JSON.stringify(large.status).length - JSON.stringify(small.status).length).toBeLessThan(10);
  const again = pass({ ...plan, status: large.status }, fleetOf(5000));
  expect([again.status, again.transitions]).toEqual([large.status, []]);
});

it("caps the nodes in flight, whatever the concurrency", () => {
  const nodes = Array.from({ length: 600 }, (_, index) => aNode(`n${index}`));
  let plan = aPlan({ concurrency: 2 ** 63 });
  for (let round = 0; round < 12; round++) plan = { ...plan, status: pass(plan, nodes).status };
  expect(plan.status).toMatchObject({ pending: 600 - MAX_IN_FLIGHT });
});
