import { EventData, toCloudEvent } from "@windlass/api/event";
import fc from "fast-check";
import { expect, it } from "vitest";
import { parseEvent } from "./parse.ts";

const numbers = { sequence: 1, done: 1, total: 1, missedFrom: 1 };
const fields = Object.keys(EventData.fields).filter((key) => key !== "object");
const entry = { ...Object.fromEntries(fields.map((key) => [key, "text"])), ...numbers, time: "2026-01-01T00:00:00Z" };
const event = toCloudEvent({ kind: "Task", namespace: "a", name: "b", uid: "c" }, entry);

it("takes an event only while each of its fields has its type", () => {
  fc.assert(
    fc.property(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 1 }), (key, value) => {
      const text = JSON.stringify({ ...event, data: { ...event.data, [key]: value, added: value } });
      expect(parseEvent(text)).toEqual(typeof value === typeof entry[key] ? JSON.parse(text) : undefined);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("takes nothing else for an event", () => {
  const cut = fc.nat(200).map((length) => JSON.stringify(event).slice(0, length));
  fc.assert(
    fc.property(fc.oneof(fc.string(), fc.json(), cut), (text) => parseEvent(text) === undefined),
    { seed: 1 },
  );
});
