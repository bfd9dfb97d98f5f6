import * as Schema from "effect/Schema";
import { ObjectRef } from "./kind.ts";
import type { Route } from "./route.ts";

/**
 * A Task's question about the member that its `scaledown` is at. It only points at the Task's status, which pilot-sync
 * reads live. `Start` sets the Pilot's `spec.decommissioned`, and `Watch` does not.
 */
export const DecommissionRequest = Schema.Struct({
  task: ObjectRef,
  pod: Schema.String,
  action: Schema.Literals(["Start", "Watch"]),
});
export type DecommissionRequest = typeof DecommissionRequest.Type;

/** Only `Complete` allows the pod to go. After `Refused`, nothing is asked of the member any more. */
export const DecommissionAnswer = Schema.Struct({
  state: Schema.Literals(["Open", "Complete", "Refused"]),
  message: Schema.String,
});
export type DecommissionAnswer = typeof DecommissionAnswer.Type;

export const AskDecommission: Route<DecommissionRequest, DecommissionAnswer> = {
  subject: "windlass.decommissions.ask",
  request: DecommissionRequest,
  reply: DecommissionAnswer,
};
