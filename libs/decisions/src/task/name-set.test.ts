import fc from "fast-check";
import { expect, it } from "vitest";
import { packNames, unpackNames } from "./name-set.ts";

it("writes a StatefulSet of any size as one entry", () => {
  const names = Array.from({ length: 5000 }, (_, index) => `db-${index}`);
  expect(packNames([...names, "web-5d9-x7k2p", "db-007"])).toEqual(expect.arrayContaining(["web-5d9-x7k2p", "db-007"]));
  expect(packNames(names)).toEqual(["db-0..4999"]);
});

it("gives back exactly the names that went in", () => {
  const name = fc.stringMatching(/^[ab](\.a)?(-[0-9]{1,2}){0,2}$/);
  fc.assert(
    fc.property(fc.array(name, { maxLength: 60 }), (names) => {
      expect(unpackNames(packNames(names))).toEqual(new Set(names));
    }),
    { seed: 1 },
  );
});
