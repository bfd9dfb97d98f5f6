import fc from "fast-check";
import { expect, it } from "vitest";
import { parseManifests } from "./parse.ts";

const GOOD = "apiVersion: v1\nkind: List\nitems:\n  - apiVersion: v1\n    kind: Task\n    spec: {jobs: [{name: a}]}\n";
const PIECES = [
  "",
  "\n",
  "\r",
  "\t",
  "---\n",
  "- ",
  ": ",
  "? ",
  "{",
  "]",
  "&a ",
  "*a",
  "<<: ",
  "!!set ",
  "!!omap ",
  "!x ",
  "|\n",
  '"',
  "%YAML 1.1\n",
  "\uFEFF",
  "\0",
];

it("gives objects with their lines, or an error with its line, for any damaged file", () => {
  const edits = fc.array(fc.tuple(fc.nat(GOOD.length), fc.nat(8), fc.constantFrom(...PIECES)), { maxLength: 4 });
  const placesIn = (text) => {
    try {
      return parseManifests(text, "f").map(({ locate }) => `${locate("spec.jobs[0].name")}: ok`);
    } catch (error) {
      return [error.message];
    }
  };
  fc.assert(
    fc.property(edits, (all) => {
      const text = all.reduce((rest, [at, cut, put]) => rest.slice(0, at) + put + rest.slice(at + cut), GOOD);
      expect(placesIn(text).filter((place) => !/^f:[1-9]\d*: \S/.test(place))).toEqual([]);
    }),
    { seed: 1, numRuns: 600 },
  );
});

it("reads back any JSON", () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 3 }), (spec) => {
      const text = JSON.stringify({ apiVersion: "v1", kind: "Task", spec }, null, 1);
      expect(parseManifests(text, "f").map(({ object }) => object)).toEqual([JSON.parse(text)]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
