import fc from "fast-check";
import { expect, it } from "vitest";
import { vetConsumer } from "./consumer-gate.ts";

it("passes on no request that the server could read as a push consumer", () => {
  const key = fc.constantFrom(
    "name",
    "ack_wait",
    "deliver_subject",
    "Deliver_Subject",
    String.raw`deliver\u005fsubject`,
    "deliver_ſubject",
  );
  const fields = fc.array(fc.tuple(key, fc.constantFrom('"x"', '""', "null", "1")), { maxLength: 3 });
  let passed = 0;
  fc.assert(
    fc.property(fields, (all) => {
      let request = "";
      try {
        request = vetConsumer(`{"config":{${all.map(([name, value]) => `"${name}":${value}`).join()}}}`);
        passed++;
      } catch (error) {
        expect(error.message).toMatch(/not a field|pull consumers only/);
      }
      expect(request).not.toMatch(/ubject":("x"|1)/i);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(passed).toBeGreaterThan(50);
});
