import { expect, it } from "vitest";
import { formatSelector, matchesSelector, selectorProblem } from "./selector.ts";

const selector = {
  matchLabels: { app: "db" },
  matchExpressions: [
    { key: "zone", operator: "NotIn", values: ["a", "b"] },
    { key: "constructor", operator: "DoesNotExist" },
  ],
};

it("matches and formats as Kubernetes does", () => {
  expect(formatSelector(selector)).toBe("app=db,zone notin (a,b),!constructor");
  expect([{ app: "db" }, { app: "db", zone: "a" }, {}].map((labels) => matchesSelector(selector, labels))).toEqual([
    true,
    false,
    false,
  ]);
});

it.each([
  [{ matchLabels: { app: "db,x!=y" } }, /label value/],
  [{ matchLabels: { "a b": "c" } }, /label key/],
  [{ matchLabel: { app: "db" } }, /unknown field "matchLabel"/],
  [{ matchExpressions: [{ key: "a", operator: "In" }] }, /at least one value/],
])("refuses %j", (bad, problem) => {
  expect(selectorProblem(bad)).toMatch(problem);
  expect(() => formatSelector(bad)).toThrow(problem);
});
