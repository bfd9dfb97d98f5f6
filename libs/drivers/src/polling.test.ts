import { expect, it } from "vitest";
import { isGivenUp, pollDelayMs } from "./polling.ts";

const follow = (lengthMs) => {
  let [polls, at] = [1, 0];
  for (; at < lengthMs; polls++) at += pollDelayMs(at);
  return { polls, lateMs: at - lengthMs };
};

it("sees a short job end within milliseconds, and a day-long one in few requests", () => {
  expect(follow(25).lateMs).toBeLessThanOrEqual(10);
  expect(follow(86_400_000).polls).toBeLessThan(350);
});

it("bears an outage for as long as the work had run, within bounds", () => {
  expect(isGivenUp({ failures: 9, lastedMs: 5000, investedMs: 0 })).toBe(true);
  expect(isGivenUp({ failures: 2, lastedMs: 60_000, investedMs: 0 })).toBe(false);
  expect(isGivenUp({ failures: 9, lastedMs: 60_000, investedMs: 120_000 })).toBe(false);
  expect(isGivenUp({ failures: 9, lastedMs: 600_000, investedMs: 86_400_000 })).toBe(true);
});
