import * as Schema from "effect/Schema";
import { Count, Int64, optional, required, Time } from "./fields.ts";
import { ObjectRef } from "./kind.ts";

const transition = {
  event: required(Schema.String, "What happened, as the last token of the subject: `pod-succeeded`."),
  phase: optional(Schema.String, "The object's phase or health after the transition."),
  step: optional(Schema.String, "The step concerned: a Task's job, or a step on a node's path."),
  pod: optional(Schema.String, "The pod concerned, in the object's namespace."),
  node: optional(Schema.String, "The node concerned."),
  workload: optional(Schema.String, "The workload concerned."),
  done: optional(Count, "How many pods, nodes or dependents have ended, well or badly."),
  total: optional(Count, "How many there are in all."),
  reason: optional(Schema.String, "The cause of a wait or a failure, as one CamelCase word."),
  message: optional(Schema.String, "The same for people. It never holds a command's output or a secret."),
};

/** Something that happened to an object, as a decision reports it. */
export type Transition = Schema.Struct<typeof transition>["Type"];

export const JournalEntry = Schema.Struct({
  ...transition,
  sequence: required(Int64, "Counts the object's transitions from 1, without gaps."),
  time: required(Time, "When the transition was recorded."),
});
export type JournalEntry = typeof JournalEntry.Type;

export const Journal = Schema.Array(JournalEntry);

export const EventData = Schema.Struct({
  object: required(ObjectRef, "The object that the event is about."),
  ...transition,
  sequence: JournalEntry.fields.sequence,
  missedFrom: optional(Int64, "On a snapshot: the transitions from this sequence to the event's own are lost."),
});
export type EventData = typeof EventData.Type;

/** A CloudEvents 1.0 event in structured JSON. */
export const WindlassEvent = Schema.Struct({
  specversion: Schema.Literal("1.0"),
  id: required(Schema.String, "The same on every redelivery: drop duplicates by it."),
  source: required(Schema.String, "`/windlass/<kind>`."),
  type: required(Schema.String, "`ops.windlass.<kind>.<event>`."),
  subject: required(Schema.String, "`<namespace>/<name>`."),
  time: Time,
  datacontenttype: Schema.Literal("application/json"),
  data: EventData,
});
export type WindlassEvent = typeof WindlassEvent.Type;

export const toCloudEvent = (
  object: ObjectRef,
  { time, ...entry }: JournalEntry & Pick<EventData, "missedFrom">,
): WindlassEvent => {
  const kind = object.kind.toLowerCase();
  return {
    specversion: "1.0",
    id: `${object.uid}.${entry.sequence}.${entry.event}`,
    source: `/windlass/${kind}`,
    type: `ops.windlass.${kind}.${entry.event}`,
    subject: `${object.namespace}/${object.name}`,
    time,
    datacontenttype: "application/json",
    data: { object, ...entry },
  };
};
