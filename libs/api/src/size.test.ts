import fc from "fast-check";
import { expect, it } from "vitest";
import { specSizeProblem, storedBytes, textBytes } from "./size.ts";
import { clip } from "./status.ts";

it("counts bytes as the API server's JSON does", () => {
  expect(["a", '"', "é", "€", "😀", "<", "\0", "\u2028"].map(textBytes)).toEqual([1, 2, 2, 3, 4, 6, 6, 6]);
  expect(storedBytes({ a: ["&"], b: undefined })).toBe(String.raw`{"a":["\u0026"]}`.length);
});

it("clips any text to a well-formed start within its bytes, and only once", () => {
  const unit = fc.constantFrom("a", " ", "\\", '"', "<", "&", "\n", "\x7f", "€", "😀", "\ud83d");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 60 }), fc.integer({ min: 3, max: 80 }), (text, max) => {
      const clipped = clip(text, max);
      expect(textBytes(clipped)).toBeLessThanOrEqual(max);
      expect(text.toWellFormed().startsWith(clipped.replace(/…$/, ""))).toBe(true);
      expect(clipped.endsWith("…")).toBe(textBytes(text.toWellFormed()) > max);
      expect(clip(clipped, max)).toBe(clipped);
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("names the largest field of a spec that is too large", () => {
  const spec = { small: "x", large: "<".repeat(20) };
  expect(specSizeProblem(spec, storedBytes(spec))).toBeUndefined();
  expect(specSizeProblem(spec, 100)).toMatch(/^spec\.large: .* over 100 bytes/);
});
