import * as Schema from "effect/Schema";
import type { Route } from "./route.ts";

export const VolumeQuestion = Schema.Struct({ namespace: Schema.String, name: Schema.String, uid: Schema.String });
export type VolumeQuestion = typeof VolumeQuestion.Type;

/** Only `Free` allows a delete. */
export const VolumeAnswer = Schema.Struct({
  state: Schema.Literals(["Live", "Free", "Unknown"]),
  message: Schema.String,
});
export type VolumeAnswer = typeof VolumeAnswer.Type;

/** Asks pilot-sync whether a PersistentVolumeClaim holds a member's live data. */
export const AskVolume: Route<VolumeQuestion, VolumeAnswer> = {
  subject: "windlass.volumes.ask",
  request: VolumeQuestion,
  reply: VolumeAnswer,
};
