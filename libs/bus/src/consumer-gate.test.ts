import { expect, it } from "vitest";
import { vetConsumer } from "./consumer-gate.ts";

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
