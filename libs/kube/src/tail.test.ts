import fc from "fast-check";
import { expect, it } from "vitest";
import { Tail } from "./tail.ts";

it("keeps exactly the end of any stream", () => {
  fc.assert(
    fc.property(fc.array(fc.string({ maxLength: 30 })), fc.integer({ min: 1, max: 40 }), (chunks, max) => {
      const tail = new Tail(max);
      for (const chunk of chunks) tail.push(Buffer.from(chunk));
      const all = chunks.join("");
      expect([tail.toString(), tail.isTruncated]).toEqual([all.slice(-max), all.length > max]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
