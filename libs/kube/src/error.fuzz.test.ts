import fc from "fast-check";
import { expect, it } from "vitest";
import { fromReply } from "./error.ts";

it("makes an error with a text for any body", () => {
  const value = fc.jsonValue({ maxDepth: 2 });
  const status = fc.record({ kind: fc.constant("Status"), message: value, reason: value }, { requiredKeys: ["kind"] });
  const body = fc.oneof(
    fc.string(),
    fc.json(),
    status.map((each) => JSON.stringify(each)),
  );
  fc.assert(
    fc.property(body, (text) => {
      const { code, message, reason = "" } = fromReply(500, text);
      expect([code, typeof message, typeof reason]).toEqual([500, "string", "string"]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
