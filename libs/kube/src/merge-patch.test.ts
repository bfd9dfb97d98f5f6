import { expect, it } from "vitest";
import { mergePatch } from "./merge-patch.ts";

it("names only what differs", () => {
  const before = { same: [1], gone: 1, nested: { a: 1, b: 2 }, list: [1, 2] };
  const after = { same: [1], gone: undefined, nested: { a: 1, b: 3 }, list: [1] };
  expect(mergePatch(before, after)).toEqual({ gone: null, nested: { b: 3 }, list: [1] });
  expect(mergePatch(before, { ...before, absent: undefined })).toBeUndefined();
});

it("compares lists as JSON, whatever the order of their fields", () => {
  const before = { list: [{ a: 1, b: [{}], gone: undefined }] };
  expect(mergePatch(before, { list: [{ b: [{ c: undefined }], a: 1 }] })).toBeUndefined();
  expect(mergePatch(before, { list: [{ b: [{ c: 0 }], a: 1 }] })).toEqual({ list: [{ a: 1, b: [{ c: 0 }] }] });
});

it("takes inherited names for data", () => {
  const after = JSON.parse('{"__proto__": {"a": 1}, "constructor": 2}');
  expect(JSON.stringify(mergePatch({ toString: 1 }, after))).toBe(
    '{"toString":null,"__proto__":{"a":1},"constructor":2}',
  );
});
