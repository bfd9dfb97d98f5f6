import { expect, it } from "vitest";
import { taskFromFlags } from "./from-flags.ts";

const specOf = (flags) =>
  taskFromFlags({ command: "restart", argv: [], args: [], disruptive: false, ...flags }, "shop").spec;

it("reads kubectl's selectors", () => {
  expect(specOf({ selector: "a=1, b!=2,c in (x, y),d notin (z),e,!f" }).selector.matchExpressions).toEqual([
    { key: "a", operator: "In", values: ["1"] },
    { key: "b", operator: "NotIn", values: ["2"] },
    { key: "c", operator: "In", values: ["x", "y"] },
    { key: "d", operator: "NotIn", values: ["z"] },
    { key: "e", operator: "Exists" },
    { key: "f", operator: "DoesNotExist" },
  ]);
});

it("types an argument by its field", () => {
  const args = ["port=8080", "rack=1", "path=/a=b", "headers={A: b}"];
  expect(specOf({ command: "http", statefulSet: "db", args }).jobs[0].args).toEqual({
    port: 8080,
    rack: "1",
    path: "/a=b",
    headers: { A: "b" },
  });
});

it.each([
  [{}, /exactly one of/],
  [{ selector: "" }, /--selector: "" is not like/],
  [{ statefulSet: "db", pod: "" }, /pod_name: is empty/],
  [{ statefulSet: "db", argv: ["db-0"] }, /name pods with --pod/],
  [{ statefulSet: "db", args: ["pod_nmae=db-0"] }, /unknown field "pod_nmae"/],
  [{ statefulSet: "db", retries: -1 }, /^spec.retries/],
])("never widens a target, nor passes a bad value: %j", (flags, message) =>
  expect(() => specOf(flags)).toThrow(message),
);
