import type { JournalEntry } from "@windlass/api/event";
import type { ObjectRef } from "@windlass/api/kind";
import { API_VERSION } from "@windlass/api/names";
import { timestamp } from "@windlass/api/status";
import { Events } from "@windlass/kube/builtin";
import type { KubeClient } from "@windlass/kube/client";
import * as Effect from "effect/Effect";

export type Severity = "Normal" | "Warning";

const camelCase = (event: string): string =>
  event.replaceAll(/(?:^|-)(\w)/g, (_, first: string) => first.toUpperCase());

/** Shows a transition in `kubectl describe`. Like all Kubernetes Events, it is best effort. */
export const recordKubeEvent = (
  kube: KubeClient,
  service: string,
  object: ObjectRef,
  entry: JournalEntry,
  type: Severity,
): Effect.Effect<void> => {
  const time = timestamp(Date.parse(entry.time));
  return kube
    .create(Events, {
      metadata: { namespace: object.namespace, name: `${object.uid}.${entry.sequence}` },
      involvedObject: { apiVersion: API_VERSION, ...object },
      type,
      reason: camelCase(entry.event),
      message: entry.message ?? [entry.step, entry.pod ?? entry.node].filter(Boolean).join(" "),
      source: { component: `windlass-${service}` },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    })
    .pipe(
      Effect.asVoid,
      Effect.catch((error) => Effect.logDebug(`cannot record a Kubernetes Event: ${error.message}`)),
    );
};
