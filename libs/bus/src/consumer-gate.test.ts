import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { vetConsumer } from "./consumer-gate.ts";
import { MAX_MESSAGE_BYTES } from "./messages.ts";

it("passes a pull consumer on as it is", () => {
  const request = '{"stream_name":"WINDLASS_EVENTS","config":{"durable_name":"audit","ack_wait":30000000000}}';
  expect(vetConsumer(request)).toBe(request);
});

it("passes on only what it has read of a key that is given twice", () => {
  expect(vetConsumer('{"config":{"deliver_subject":"x"},"config":{}}')).toBe('{"config":{}}');
});

it.each([
  ['{"config":{"deliver_subject":"x"}}', "config.deliver_subject: this account may create pull consumers only"],
  ['{"config":{"Deliver_Subject":"x"}}', '"Deliver_Subject": not a field'],
  ['{"config":{},"Config":{"deliver_subject":"x"}}', '"Config": not a field'],
  ['{"config":[]}', "config: expected an object"],
  ["", "JSON"],
])("refuses %s", (request, message) => {
  expect(() => vetConsumer(request)).toThrow(message);
});

it("refuses a request that is past the limit on a message", () => {
  const request = JSON.stringify({ config: { description: "x".repeat(MAX_MESSAGE_BYTES) } });
  expect(() => vetConsumer(request)).toThrow(`the request is over ${MAX_MESSAGE_BYTES} bytes`);
});

describe("on any input", () => {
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
});
