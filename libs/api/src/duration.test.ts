import { expect, it } from "vitest";
import { parseDuration } from "./duration.ts";

it.each([
  ["0", 0],
  ["90s", 90_000],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  ["250ms", 250],
  ["-1s", -1000],
])("reads %s", (text, ms) => expect(parseDuration(text)).toBe(ms));

it.each(["", "5", "1d", "1 s", "s", "1.2.3s", "9".repeat(100) + "s"])("refuses %j", (text) => {
  expect(parseDuration(text)).toBeUndefined();
});
