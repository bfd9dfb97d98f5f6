import { expect, it } from "vitest";
import { ownerOf } from "./sharding.ts";

const keys = Array.from({ length: 5_000 }, (_, index) => `default/task-${index}`);

it.each([2, 3, 5, 10])("the replica that makes %i takes its fair share, and no other key moves", (count) => {
  const replicas = Array.from({ length: count }, (_, index) => `replica-${index}`);
  const moved = keys.filter((key) => ownerOf(key, replicas) !== ownerOf(key, replicas.slice(1)));
  expect(new Set(moved.map((key) => ownerOf(key, replicas)))).toEqual(new Set(["replica-0"]));
  expect(Math.abs(moved.length / keys.length - 1 / count)).toBeLessThan(0.02);
});

it("replicas agree on an owner, in whatever order they know each other", () => {
  expect(keys.filter((key) => ownerOf(key, ["a", "b", "c"]) !== ownerOf(key, ["c", "a", "b"]))).toEqual([]);
});
