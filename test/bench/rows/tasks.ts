import { atOnce } from "../at-once.ts";
import { meter } from "../meter.ts";
import { range, type Row, runsOf, withLab } from "../row.ts";
import { untilCalm } from "../tally.ts";
import { startTaskContender, tasksFor } from "../task-kinds.ts";
import { startDatacenters } from "../workloads.ts";

export const ONE_SILENT = "one never answers";

export const tasks: Row = {
  title: "A Task on each of many workloads of one pod, until all but the first have ended. A step is a Task.",
  size: 200,
  contenders: ["floor", "windlass", "cass-operator"],
  run: (order) =>
    withLab({}, async (lab) => {
      const { workloads, silent, checkJobs } = await startDatacenters(lab, order, order.size, 1);
      const [first, ...others] = workloads;

      const measure = async (contender, name: string, variant?: string) => {
        const kind = tasksFor(lab, name);
        await untilCalm(lab);
        const { reached } = await kind.expect(others.length, 1, first.name);
        const figures = await meter(lab, contender, others.length, async () => {
          const created = [];
          await atOnce(16, variant ? workloads : others, async (each) => created.push(await kind.create(each)));
          await Promise.all([reached, contender.perform?.({ tasks: created })]);
        });
        checkJobs(others.length);
        order.record({ contender: name, replicas: contender.replicas, variant, figures });
        await kind.clear();
      };

      silent.add(`${first.name}-0`);
      for (const name of order.contenders) {
        for (const replicas of name === "windlass" ? order.replicas : [1]) {
          const contender = await startTaskContender(lab, order, name, replicas);
          const variants = name === "floor" || replicas > 1 ? [undefined] : [undefined, ONE_SILENT];
          for (const _ of range(runsOf(order, name))) {
            for (const variant of variants) await measure(contender, name, variant);
          }
          await contender.stop();
        }
      }
    }),
};
