import { atOnce } from "../at-once.ts";
import { startWindlass } from "../contenders.ts";
import { isWrite, meter } from "../meter.ts";
import { rest } from "../rest.ts";
import { type Row, withLab } from "../row.ts";
import { tally, untilCalm } from "../tally.ts";
import { startWorkloads } from "../workloads.ts";

const MEMBERS = 50;
const PILOTS = "/apis/windlass.ops/v1alpha1/pilots";
export const CONVERGED = "converged";

export const pilots: Row = {
  title: "Pilots for workloads of 50 pods: enrolling them, and then converged. A step is a pod.",
  size: 5000,
  contenders: ["windlass"],
  run: (order) =>
    withLab({ nodes: 100 }, async (lab) => {
      const count = Math.ceil(order.size / MEMBERS);
      const { workloads, pods } = await startWorkloads(lab, count, MEMBERS, { labelsOf: () => ({}) });
      const enrol = (metadata) =>
        lab.api.patch(
          { apiVersion: "apps/v1", kind: "StatefulSet", metadata },
          { metadata: { labels: { "windlass.ops/pilot": "ready" } } },
        );

      // The first number of replicas makes the Pilots, and the others start on what is there.
      for (const [index, replicas] of order.replicas.entries()) {
        await untilCalm(lab);
        const began = performance.now();
        const contender = await startWindlass(lab, ["pilot-sync"], replicas);
        const readyMs = performance.now() - began;
        if (index === 0) {
          const { reached } = await tally(lab, PILOTS, pods.length, ({ status }) => status?.health === "Healthy");
          const work = () => Promise.all([reached, atOnce(4, workloads, enrol)]);
          const figures = await meter(lab, contender, pods.length, work);
          order.record({ contender: "windlass", variant: "enrolling", replicas, figures });
        }
        await untilCalm(lab, contender.pids);
        const since = new Date();
        const each = await rest(contender.pids, order.quietSeconds);
        const requests = await lab.requests({ userAgent: contender.userAgent, since });
        const most = Object.keys(each[0]).map((key) => [key, Math.max(...each.map((figures) => figures[key]))]);
        const figures = { ...Object.fromEntries(most), readyMs, quietWrites: requests.filter(isWrite).length };
        order.record({ contender: "windlass", variant: CONVERGED, replicas, figures });
        await contender.stop();
      }
    }),
};
