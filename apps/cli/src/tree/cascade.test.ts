import { expect, it } from "vitest";
import { cascade } from "./cascade.ts";

const item = (name, owners = [], kind = "ConfigMap") => ({
  resource: { apiVersion: "v1", kind },
  meta: {
    name,
    uid: name,
    namespace: kind === "Namespace" ? undefined : "n",
    ownerReferences: owners.map((uid) => ({ uid, name: uid, kind })),
  },
});
const flat = ({ uid, fate, children }) => [`${fate} ${uid}`, ...children.flatMap(flat)];
const fates = async (items) => flat(await cascade(items[0], items, [], () => expect.fail("no Ownership")));

it("takes an object once its last owner goes, through cycles and owners that are gone already", async () => {
  const items = [
    item("root", ["z"]),
    item("a", ["root", "z"]),
    item("b", ["root", "stays"]),
    item("stays"),
    item("z", ["root", "gone"]),
  ];
  expect(await fates(items)).toEqual(["delete root", "delete z", "delete a", "keep b"]);
});

it("takes a namespace's contents", async () => {
  expect(await fates([item("n", [], "Namespace"), item("a"), item("m", [], "Namespace")])).toEqual([
    "delete n",
    "delete a",
  ]);
});
