import { defineKind, type Instance } from "./kind.ts";
import { GROUP } from "./names.ts";
import { PlanSpec } from "./plan-spec.ts";
import { PlanStatus } from "./plan-status.ts";

/** On a Plan: each new value retries its failed nodes once. */
export const RETRY_ANNOTATION = `${GROUP}/retry`;
/** On a Plan: lets the rollout with this hash or version go on past its canary. */
export const APPROVE_ANNOTATION = `${GROUP}/approve`;

export type Plan = Instance<PlanSpec, PlanStatus>;

export const PlanKind = defineKind({
  kind: "Plan",
  plural: "plans",
  description: "Runs a Job on each selected node, a few at a time, within every workload's budget.",
  columns: [
    { name: "Version", type: "string", jsonPath: ".status.latestVersion" },
    { name: "Phase", type: "string", jsonPath: ".status.phase" },
    { name: "Done", type: "integer", jsonPath: ".status.succeeded" },
    { name: "Failed", type: "integer", jsonPath: ".status.failed" },
    { name: "Total", type: "integer", jsonPath: ".status.total" },
    { name: "Message", type: "string", jsonPath: '.status.conditions[?(@.type=="Complete")].message' },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
    { name: "Image", type: "string", jsonPath: ".spec.upgrade.image", priority: 1 },
    { name: "Channel", type: "string", jsonPath: ".spec.channel", priority: 1 },
    { name: "Applying", type: "string", jsonPath: ".status.applying", priority: 1 },
  ],
  spec: PlanSpec,
  status: PlanStatus,
});
