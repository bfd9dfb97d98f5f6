import type { Transition } from "@windlass/api/event";
import type { Task } from "@windlass/api/task";
import { counter } from "@windlass/controller/metrics";
import * as Effect from "effect/Effect";

const countPod = counter("windlass_task_pods_total", "Pods that a job has ended on, by command and result.");
const countRetry = counter("windlass_task_retries_total", "Attempts that failed and are made again, by command.");
const countTask = counter("windlass_tasks_total", "Tasks that have ended, by result.");

export const countTransition = ({ spec }: Task, { event, step }: Transition): Effect.Effect<void> => {
  const command = spec.jobs?.find((job) => job.name === step)?.command ?? "";
  const result = /^pod-(succeeded|failed|skipped)$/.exec(event)?.[1];
  if (result) return countPod({ command, result });
  if (event === "pod-retrying") return countRetry({ command });
  return /^(succeeded|failed|cancelled)$/.test(event) ? countTask({ result: event }) : Effect.void;
};
