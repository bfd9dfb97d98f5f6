import { expect, it } from "vitest";
import { Store } from "./store.ts";

const object = (resourceVersion, colour, uid = "u1") => ({
  metadata: { namespace: "ns", name: "a", uid, resourceVersion },
  colour,
});
const watched = () => {
  const store = new Store({ colour: ({ colour }) => [colour] });
  const heard = [];
  store.onChange((now, before) => heard.push([before?.colour, now?.colour]));
  return { store, heard };
};

it("never goes back in time, and tells only of changes to kept fields", () => {
  const { store, heard } = watched();
  for (const each of [object("9", "red"), object("10", "blue"), object("9", "red"), object("11", "blue")])
    store.put(each);
  expect(heard).toEqual([
    [undefined, "red"],
    ["red", "blue"],
  ]);
  expect(store.byIndex("colour", "red")).toEqual([]);
  expect(store.byIndex("colour", "blue")).toEqual([object("11", "blue")]);
});

it("takes a namesake for another object", () => {
  const { store, heard } = watched();
  store.put(object("1", "red"));
  store.replace([object("5", "blue", "u2")]);
  store.remove(object("2", "red"));
  expect(heard).toEqual([
    [undefined, "red"],
    ["red", undefined],
    [undefined, "blue"],
  ]);
});
