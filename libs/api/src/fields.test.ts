import * as Schema from "effect/Schema";
import { expect, it } from "vitest";
import { text } from "./fields.ts";

it("takes every text that the API server admits under the same limit", () => {
  expect(["🚢🚢🚢", "abc", "abcd", "🚢🚢🚢🚢"].map(Schema.is(text(3)))).toEqual([true, true, false, false]);
});
