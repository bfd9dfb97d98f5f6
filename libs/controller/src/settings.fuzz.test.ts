import fc from "fast-check";
import { expect, it } from "vitest";
import { durationSetting, integerSetting, namespacesSetting } from "./settings.ts";

it("gives a value within its bounds, or nothing, for any text", () => {
  const text = fc.string({ unit: fc.constantFrom(...Array.from("019-+.esx, /")), maxLength: 4 });
  const [integer, duration] = [integerSetting("N", 1, 1, 100), durationSetting("D", "5s", "1s")];
  fc.assert(
    fc.property(text, (each) => {
      expect(String(integer.parse(each) ?? 1)).toMatch(/^([1-9]\d?|100)$/);
      expect(duration.parse(each) ?? 1000).toBeGreaterThanOrEqual(1000);
      expect((namespacesSetting("S").parse(each) ?? ["a"]).join()).toMatch(/^\w([\w-]*\w)?(,\w([\w-]*\w)?)*$/);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
