import fc from "fast-check";
import { expect, it } from "vitest";
import { lineReader } from "./lines.ts";

const cut = (bytes, points) =>
  [0, ...points.map((point) => point % (bytes.length + 1)).toSorted((a, b) => a - b)].map((start, index, all) =>
    bytes.subarray(start, all[index + 1]),
  );

it("gives the same lines wherever the stream is cut, and never the unfinished one", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n", "\r"), maxLength: 40 });
  fc.assert(
    fc.property(text, fc.array(fc.nat()), (stream, points) => {
      const lines = [];
      cut(Buffer.from(stream), points).forEach(lineReader(1000, (line) => lines.push(line)));
      expect(lines).toEqual(stream.split("\n").slice(0, -1).filter(Boolean));
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("refuses exactly the lines over its limit, ended or not", () => {
  fc.assert(
    fc.property(fc.nat(20), fc.constantFrom("", "\n"), fc.array(fc.nat()), (length, end, points) => {
      const read = () =>
        cut(Buffer.from(`1234567\n${"x".repeat(length)}${end}`), points).forEach(lineReader(10, () => {}));
      if (length > 10) expect(read).toThrow("a line is over 10 bytes");
      else expect(read).not.toThrow();
    }),
    { seed: 1 },
  );
});
