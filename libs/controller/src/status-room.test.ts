import { toCloudEvent } from "@windlass/api/event";
import { ETCD_OBJECT_BYTES, storedBytes } from "@windlass/api/size";
import { expect, it } from "vitest";
import { bounded, MAX_EVENT_BYTES, MAX_JOURNAL_ENTRIES, numbered } from "./journal.ts";
import { fitStatus, statusRoom } from "./status-room.ts";

const texts = ["event", "phase", "step", "pod", "node", "workload", "reason", "message"];
const largest = { ...Object.fromEntries(texts.map((key) => [key, "<".repeat(2000)])), done: 2 ** 31, total: 2 ** 31 };
const journal = numbered(
  [],
  Array.from({ length: MAX_JOURNAL_ENTRIES }, () => largest),
  0,
);
const object = { metadata: { name: "a" }, spec: { text: "x".repeat(200_000) } };

it("bounds every event", () => {
  const ref = { kind: "Ownership", namespace: "n".repeat(63), name: "n".repeat(253), uid: "u".repeat(36) };
  const entry = bounded({ ...largest, sequence: 2 ** 53, missedFrom: 2 ** 53, time: journal[0].time });
  expect(storedBytes(toCloudEvent(ref, entry))).toBeLessThan(MAX_EVENT_BYTES);
  expect(bounded(journal[0])).toEqual(journal[0]);
});

it("leaves a status that fits as it is", () => {
  const status = { journal };
  expect(fitStatus(object, status)).toBe(status);
});

it.each([0, 100_000, 500_000])(
  "drops the oldest journal entries with %i bytes to spare, and never the last",
  (spare) => {
    const status = fitStatus(object, { linked: "x".repeat(statusRoom(object) - spare - 100), journal });
    expect(status.journal).toEqual(journal.slice(-Math.max(1, Math.floor(spare / (storedBytes(journal[199]) + 1)))));
    expect(storedBytes({ ...object, status, lastApplied: object.spec })).toBeLessThan(ETCD_OBJECT_BYTES);
  },
);

it("refuses a status that outgrows its room, but lets one shrink or say why it is stuck", () => {
  const status = { linked: "x".repeat(statusRoom(object)) };
  expect(fitStatus(object, status)).toMatch(/^status: needs \d+ bytes, and etcd leaves it \d+/);
  for (const next of [{ linked: status.linked.slice(1) }, { ...status, conditions: [{ type: "Stalled" }] }]) {
    expect(fitStatus({ ...object, status }, next)).toBe(next);
  }
});
