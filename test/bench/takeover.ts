import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { crdOf } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";
import { BEAT_MS } from "@windlass/bus/roster";
import { type Lab, startLab } from "@windlass/lab/lab";
import { startService } from "@windlass/lab/services";
import { waitFor } from "@windlass/lab/wait-for";
import { makeFleet } from "../scale-out/fleet.ts";
import { startStatefulSet } from "../support/objects.ts";
import { createTask, restartJob, untilEnded } from "../support/tasks.ts";
import type { Benchmark } from "./figures.ts";

const WINDLASS = fileURLToPath(new URL("../../bin/windlass.js", import.meta.url));
const TARGETS_MS = { SIGKILL: 5_000, SIGTERM: 1_000 };

/** From the signal to one of two task replicas, until a watch shows that the other has taken over its running step. */
async function measure(lab: Lab, fleet: ReturnType<typeof makeFleet>, signal: string, run: number): Promise<number> {
  const [victim, survivor] = await fleet.growTo(2);
  const name = fleet.nameFor(victim, "default", `${signal.toLowerCase()}-${run}`);
  const firstSeen = new Map<string, number>();
  const watch = await lab.api.watch(
    "/apis/windlass.ops/v1alpha1/namespaces/default/tasks",
    ({ object }) => {
      const runner = object.status?.jobs?.[0]?.podStatuses?.["db-0"]?.runner;
      if (!firstSeen.has(runner)) firstSeen.set(runner, performance.now());
    },
    { fieldSelector: `metadata.name=${name}` },
  );
  const release = lab.simulator.steer("db-0", { terminating: true });
  const task = await createTask(lab.api, "default", { jobs: [restartJob({})] }, name);
  await waitFor("the step to begin", () => firstSeen.has(victim.replica));
  // So that the signal falls anywhere between two beats.
  await sleep(Math.random() * BEAT_MS);

  const signalled = performance.now();
  await fleet.stop(victim, signal);
  const takenOver = await waitFor("the takeover", () => firstSeen.get(survivor.replica));
  watch.stop();
  release();
  const { status } = await untilEnded(lab.api, task);
  if (status.phase !== "Succeeded") throw new Error(`After ${signal}, the Task ended as ${status.phase}.`);
  return takenOver - signalled;
}

export const takeover: Benchmark = async (runs) => {
  const lab = await startLab({ kind: "simulated" });
  try {
    await lab.api.apply(KINDS.map(crdOf));
    await Promise.all([
      startService(lab, WINDLASS, "pilot-sync"),
      startStatefulSet(lab.api, "default", { replicas: 1 }),
    ]);
    const fleet = makeFleet(() => startService(lab, WINDLASS, "task"));
    const figures = [];
    for (const [signal, target] of Object.entries(TARGETS_MS)) {
      const samples = [];
      for (let run = 0; run < runs; run++) samples.push(await measure(lab, fleet, signal, run));
      figures.push({ name: `Takeover after ${signal}`, unit: "ms", samples, target });
    }
    return figures;
  } finally {
    await lab.stop();
  }
};
