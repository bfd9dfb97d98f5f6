import fc from "fast-check";
import { expect, it } from "vitest";
import { decideProgress } from "./progress.ts";

const member = (index) => ({
  name: `db-${index}`,
  rack: "",
  workload: "statefulset/db",
  keepsName: true,
  pod: { metadata: { uid: `uid-${index}` }, status: { phase: "Running", podIP: "127.0.0.1" } },
});
const members = (count) => Array.from({ length: count }, (_, index) => member(index));
const taskOf = (spec) => ({
  metadata: { name: "t", generation: 1 },
  spec: { maxConcurrentPods: 1, retries: 1, restartPolicy: "OnFailure", ...spec },
  status: { startTime: "2026-01-01T00:00:00Z" },
});

/** One pass, with the status as the API server would give it back. */
const pass = (task, seen) => {
  const defaults = {
    runs: () => undefined,
    answers: new Map(),
    isAlive: () => false,
    replica: "me",
    mayBegin: true,
    now: 0,
  };
  const { status, transitions } = decideProgress(task, task.status, { ...defaults, ...seen });
  return { ...task, status: JSON.parse(JSON.stringify(status)), transitions };
};
const ending = (result) => () => ({ findings: {}, result });

it("keeps its status the same size however many pods have ended", () => {
  const target = { members: members(300), workloads: [] };
  let task = taskOf({ jobs: [{ name: "a", command: "exec" }] });
  const sizes = [];
  while (!task.status.completionTime) {
    task = pass(task, { target, runs: ending({ outcome: "Succeeded", output: "x".repeat(100) }) });
    sizes.push(JSON.stringify(task.status).length);
  }
  expect(task.status.succeeded).toBe(300);
  expect(Math.max(...sizes)).toBeLessThan(sizes[20] * 1.1);
});

it.each([
  ["waits for a runner that is alive", true, false, { status: "RUNNING", runner: "other" }],
  ["waits when it cannot tell", undefined, true, { status: "RUNNING", runner: "other", reason: "RunnerUnknown" }],
  [
    "reports the outcome of a dead runner's attempt as unknown",
    false,
    false,
    { status: "ERROR", reason: "OutcomeUnknown" },
  ],
  ["repeats that attempt if it is idempotent", false, true, { status: "RUNNING", runner: "me" }],
])("%s", (_, alive, idempotent, step) => {
  const target = { members: members(1), workloads: [] };
  const begun = pass(taskOf({ jobs: [{ name: "a", command: "exec", idempotent }] }), { target, replica: "other" });
  expect(pass(begun, { target, isAlive: () => alive }).status.jobs[0].podStatuses["db-0"]).toMatchObject(step);
});

it("always ends, with counts that never go down and no permit left, whatever pods and users do", () => {
  const job = fc.record({
    name: fc.constant("j"),
    command: fc.constantFrom("exec", "restart"),
    idempotent: fc.boolean(),
    onFailure: fc.constantFrom("Stop", "Continue"),
  });
  const turn = fc.record({
    size: fc.integer({ min: 1, max: 6 }),
    outcome: fc.constantFrom(undefined, "Succeeded", "Succeeded", "Succeeded", "Failed", "Unknown"),
    permit: fc.constantFrom("Granted", "Granted", "Waiting"),
    suspend: fc.constantFrom(false, false, false, true),
    replica: fc.constantFrom("me", "me", "me", "successor"),
  });
  const calm = { size: 4, outcome: "Succeeded", permit: "Granted", suspend: false, replica: "me" };
  fc.assert(
    fc.property(
      fc.array(job, { minLength: 1, maxLength: 3 }),
      fc.nat(3),
      fc.array(turn, { maxLength: 40 }),
      fc.nat(120),
      (jobs, maxConcurrentPods, turns, cancelAt) => {
        let task = taskOf({ jobs, maxConcurrentPods });
        for (let index = 0; index < 150 && !task.status.completionTime; index++) {
          const { size, outcome, permit, suspend, replica } = turns[index] ?? calm;
          const before = task.status;
          const answers = new Map(before.permits?.map(({ id }) => [id, { state: permit, reason: "R", message: "m" }]));
          const result = outcome && (outcome === "Succeeded" ? { outcome } : { outcome, reason: "R", message: "m" });
          task = pass(
            { ...task, spec: { ...task.spec, suspend, cancel: index >= cancelAt } },
            {
              target: { members: members(size), workloads: [] },
              runs: ending(result),
              answers,
              replica,
              now: index * 60_000,
            },
          );
          expect(task.status.succeeded).toBeGreaterThanOrEqual(before.succeeded ?? 0);
          expect(task.status.failed).toBeGreaterThanOrEqual(before.failed ?? 0);
          expect(task.status.succeeded + task.status.failed).toBeLessThanOrEqual(6);
          const running = Object.values(task.status.jobs.at(-1)?.podStatuses ?? {}).filter(
            ({ status }) => status === "RUNNING",
          );
          expect(running.length).toBeLessThanOrEqual(Math.max(1, maxConcurrentPods));
          const held = task.status.permits?.filter(({ state }) => state === "Held") ?? [];
          expect(held.length).toBe(jobs[task.status.jobs.length - 1]?.command === "restart" ? running.length : 0);
          if (suspend || index >= cancelAt)
            expect(task.transitions.map(({ event }) => event)).not.toContain("pod-started");
        }
        expect(task.status.completionTime).toBeDefined();
        expect(task.status.permits).toBeUndefined();
      },
    ),
    { seed: 2, numRuns: 300 },
  );
});
