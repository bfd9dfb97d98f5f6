import { expect, it } from "vitest";
import { describeOnRealNodes, WINDLASS } from "./support/cluster.ts";
import { startDemo } from "./support/demo.ts";

describeOnRealNodes("the demo", () => {
  it("maintains etcd under writes with one member down at most, loses no write, and cleans up", async () => {
    const demo = startDemo(WINDLASS);
    const [code] = await demo.exited;
    expect(code, demo.output).toBe(0);
    const figures = (name) =>
      [...demo.output.matchAll(new RegExp(`${name}: (\\d+)`, "g"))].map(([, figure]) => Number(figure));
    expect(figures("most members down at once")).toEqual([1, 1]);
    expect(figures("writes lost")).toEqual([0, 0]);
    expect(figures("writes acknowledged").map((count) => count > 0)).toEqual([true, true]);
    expect(demo.output).toMatch(
      /pod-succeeded +defragment etcd-2 \[3\/3\].*os-patch +succeeded.*etcd-dashboards is gone/s,
    );
  }, 480_000);
});
