import { expect, it } from "vitest";
import type { Api } from "./api.ts";
import { startDownWatcher } from "./down-watcher.ts";
import type { WatchEvent } from "./list-watch.ts";

function fakePods(names: string[]) {
  let listener: (event: WatchEvent<never>) => void;
  const send = (type: WatchEvent<never>["type"], name: string, ready = "True", deletionTimestamp?: string) => {
    const status = { conditions: [{ type: "Ready", status: ready }] };
    listener({ type, object: { metadata: { name, deletionTimestamp }, status } as never });
  };
  const watch: Api["watch"] = (_path, onEvent) => {
    listener = onEvent;
    for (const name of names) send("ADDED", name);
    return Promise.resolve({ stop() {} });
  };
  return { watch, send };
}

const watched = { namespace: "default", labelSelector: "app=db" };

it("counts members that are terminating, missing or unready at the same time", async () => {
  const pods = fakePods(["a", "b", "c", "d"]);
  const watcher = await startDownWatcher(pods, watched);
  pods.send("MODIFIED", "d", "False");
  pods.send("MODIFIED", "d");
  pods.send("MODIFIED", "a", "True", "2030-01-01T00:00:00Z");
  pods.send("DELETED", "b");
  pods.send("MODIFIED", "c", "False");
  pods.send("ADDED", "b");
  expect(watcher.down).toEqual(["a", "c"]);
  expect(watcher.history.slice(-4).map((line) => line.replace(/^\S+ /, ""))).toEqual([
    "a is terminating",
    "b is missing",
    "c is not ready",
    "b is up",
  ]);
  expect(watcher.stop()).toEqual({ mostDown: 3, worst: ["a", "b", "c"], everDown: ["d", "a", "b", "c"] });
});

it("counts a named member that is missing from the start", async () => {
  const watcher = await startDownWatcher(fakePods(["a"]), { ...watched, members: ["a", "b"] });
  expect(watcher.stop().worst).toEqual(["b"]);
});

it("refuses a selector that matches nothing, which would always report none down", async () => {
  await expect(startDownWatcher(fakePods([]), watched)).rejects.toThrow("nothing to watch");
});
