import fc from "fast-check";
import { describe, expect, it } from "vitest";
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

describe("on any input", () => {
  const plain = fc.constantFrom("a", "b", "in", "constructor");
  const odd = fc.string({ unit: fc.constantFrom(...Array.from("a/.-_,=!() \n")), maxLength: 3 });
  const word = fc.oneof({ arbitrary: plain, weight: 5 }, odd);
  const operator = fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist");
  const selector = fc.record({
    matchLabels: fc.dictionary(word, word, { maxKeys: 1 }),
    matchExpressions: fc.array(fc.record({ key: word, operator, values: fc.array(word, { maxLength: 2 }) }), {
      maxLength: 2,
    }),
  });

  /** Reads a query by Kubernetes' grammar. */
  const matchesQuery = (query, labels) =>
    (query.match(/[^,(]+(\([^)]*\))?/g) ?? []).every((term) => {
      const [, not, key, test, list] = /^(!?)([\w./-]+)(?:(=|!=| in | notin )\(?([\w.,-]*)\)?)?$/.exec(term);
      const has = Object.hasOwn(labels, key);
      return test ? (has && list.split(",").includes(labels[key])) !== /!|not/.test(test) : has !== (not === "!");
    });

  it("refuses a selector, or writes a query that matches what it matches", () => {
    let accepted = 0;
    fc.assert(
      fc.property(selector, fc.dictionary(plain, plain), (each, labels) => {
        if (selectorProblem(each)) expect(() => formatSelector(each)).toThrow(RangeError);
        else {
          accepted++;
          expect(matchesQuery(formatSelector(each), labels)).toBe(matchesSelector(each, labels));
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
    expect(accepted).toBeGreaterThan(200);
  });
});
