import { expect, it } from "vitest";
import { mergePatch } from "./merge-patch.ts";

it("names only what differs", () => {
  const before = { same: [1], gone: 1, nested: { a: 1, b: 2 }, list: [1, 2] };
  const after = { same: [1], gone: undefined, nested: { a: 1, b: 3 }, list: [1] };
  expect(mergePatch(before, after)).toEqual({ gone: null, nested: { b: 3 }, list: [1] });
  expect(mergePatch(before, { ...before, absent: undefined })).toBeUndefined();
});
