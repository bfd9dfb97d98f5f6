import type { Kind } from "./kind.ts";
import { OwnershipKind } from "./ownership.ts";
import { PilotKind } from "./pilot.ts";
import { PlanKind } from "./plan.ts";
import { TaskKind } from "./task.ts";

/** Every kind that has a CRD. */
export const KINDS: ReadonlyArray<Kind<unknown, unknown>> = [TaskKind, PlanKind, PilotKind, OwnershipKind];
