import { meter } from "../meter.ts";
import { compete, type Row, withLab } from "../row.ts";
import { untilCalm } from "../tally.ts";
import { startTaskContender, tasksFor } from "../task-kinds.ts";
import { startDatacenters } from "../workloads.ts";

export const task: Row = {
  title: "One Task: an instant asynchronous job on each pod in turn. A step is a pod.",
  size: 30,
  contenders: ["floor", "windlass", "cass-operator"],
  run: (order) =>
    withLab({}, async (lab) => {
      const { workloads, checkJobs } = await startDatacenters(lab, order, 1, order.size);
      await compete(
        order,
        (name) => startTaskContender(lab, order, name),
        async (contender, name) => {
          const tasks = tasksFor(lab, name);
          await untilCalm(lab);
          const { reached } = await tasks.expect(1, order.size);
          const figures = await meter(lab, contender, order.size, async () => {
            const created = await tasks.create(workloads[0]);
            await Promise.all([reached, contender.perform?.({ tasks: [created] })]);
          });
          checkJobs(order.size);
          await tasks.clear();
          return figures;
        },
      );
    }),
};
