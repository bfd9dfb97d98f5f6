import { storedBytes } from "@windlass/api/size";
import { MAX_JOBS } from "@windlass/api/task";
import { statusRoom } from "@windlass/controller/status-room";
import { MAX_FAST_RACK } from "@windlass/decisions/task/commands/restart";
import { matchProblem, MAX_NAMES_BYTES, MAX_TASK_SPEC_BYTES, MAX_WORKLOADS } from "@windlass/decisions/task/validate";
import { projectTask } from "@windlass/decisions/upstream/task-status";
import { printable } from "@windlass/drivers/member-error";
import { expect, it } from "vitest";
import { decideProgress, MAX_RECORDED_NAMES_BYTES } from "./progress.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const long = (start) => `${start}`.padEnd(253, "x");
const uid = "u".repeat(36);
const member = (name) => ({
  name,
  rack: "r",
  pod: { metadata: { uid }, status: { phase: "Running", podIP: "127.0.0.1" } },
});
const ROOM = statusRoom({ metadata: {}, spec: "x".repeat(MAX_TASK_SPEC_BYTES) });
const output = printable("<".repeat(1024));

/** Runs a Task of the most jobs on the longest names, with the longest texts. `podsAt` gives the pods at each pass. */
const largestOf = (podsAt) => {
  const jobs = range(MAX_JOBS).map((index) => ({ name: long(index), command: "exec", onFailure: "Continue" }));
  const workloads = range(MAX_WORKLOADS).map((index) => `statefulset/${long(index)}`);
  let task = {
    metadata: {},
    spec: { jobs, maxConcurrentPods: 100, retries: 0 },
    status: { startTime: "t", workloads },
  };
  const largest = { own: 0, mirrored: 0 };
  let mirrored;
  for (let turn = 0; !task.status.completionTime; turn++) {
    const members = podsAt(task.status.jobs?.length ?? 0, turn).map(member);
    const runs = (job, pod) => {
      const fails = Math.floor(Number.parseInt(pod, 10) / 12) === job;
      const result = { outcome: fails ? "Failed" : "Succeeded", reason: "NonZeroExit", message: output, output };
      return { findings: {}, result };
    };
    const seen = {
      target: { members, workloads },
      runs,
      answers: new Map(),
      isAlive: () => true,
      replica: long("r"),
      mayBegin: true,
      now: turn * 1000,
    };
    task = { ...task, status: decideProgress(task, task.status, seen).status };
    mirrored = projectTask({ status: mirrored }, task, undefined, 0);
    largest.own = Math.max(largest.own, storedBytes(task.status));
    largest.mirrored = Math.max(largest.mirrored, storedBytes(mirrored));
  }
  return { ...largest, status: task.status };
};

it("keeps the first failures and the last job whole, in a status that fits etcd", () => {
  const { own, mirrored, status } = largestOf(() => range(12 * MAX_JOBS + 12).map(long));
  expect([status.failed, status.succeeded]).toEqual([12 * MAX_JOBS, 12]);
  expect([status.jobs[0], status.jobs.at(-1)].map(({ podStatuses }) => Object.keys(podStatuses).length)).toEqual([
    12, 24,
  ]);
  // With room left for the most names, an attempt's findings on each pod in flight, and the permits.
  const more = MAX_RECORDED_NAMES_BYTES + MAX_NAMES_BYTES + 100 * (1536 + 512 + 700);
  expect(own + more).toBeLessThan(ROOM);
  expect(mirrored).toBeLessThan(ROOM);
});

it("fails once pods that keep being replaced have filled its record", () => {
  const { own, status } = largestOf((_, turn) => range(500).map((index) => long(1000 + 100 * turn + index)));
  expect([status.phase, status.message]).toEqual([
    "Failed",
    expect.stringMatching(/names take more than 327680 bytes/),
  ]);
  expect(own).toBeLessThan(ROOM);
});

it("refuses to restart at once a rack that no permit could name", () => {
  const members = range(MAX_FAST_RACK + 1).map((index) => ({ name: `db-${index}`, rack: "r", set: {} }));
  const problem = (pods, args) => matchProblem({}, { command: "restart", args }, 0, { members: pods })?.message;
  expect(problem(members, { fast: true })).toBe("spec.jobs[0].args.fast: rack r has more than 1000 pods");
  expect([problem(members.slice(1), { fast: true }), problem(members, {})]).toEqual([undefined, undefined]);
});
