import * as Result from "effect/Result";
import fc from "fast-check";
import { expect, it } from "vitest";
import { MAX_ANNOTATION_BYTES, taskSpecOf } from "./native-spec.ts";

const spec = { datacenter: { name: "dc1" }, jobs: [{ name: "a", command: "cleanup" }] };
const translate = (key, text) => taskSpecOf({ metadata: { annotations: { [`windlass.ops/${key}`]: text } }, spec });

it("lets no annotation change a task's target or command", () => {
  const key = fc.constantFrom(
    "suspend",
    "idempotent",
    "podTimeout",
    "jobs",
    "command",
    "datacenter",
    "__proto__",
    "<<",
    "- ",
  );
  const value = fc.constantFrom("true", "1h", "~", "exec", "{command: exec}", "[{}]", "&x [*x]", "*y", "1e999", "{");
  fc.assert(
    fc.property(fc.constantFrom("spec", "job"), fc.array(fc.tuple(key, value), { maxLength: 2 }), (name, lines) => {
      const result = translate(name, lines.map((line) => line.join(": ")).join("\n"));
      if (Result.isFailure(result)) expect(result.failure.message).toMatch(/^(annotation windlass|spec\.)/);
      else expect(result.success).toMatchObject(spec);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("refuses an annotation that is too long", () => {
  expect(translate("spec", " ".repeat(MAX_ANNOTATION_BYTES + 1)).failure.message).toMatch(/spec: is over 65536 bytes/);
});
