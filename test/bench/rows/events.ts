import { startWindlass } from "../contenders.ts";
import { followTasks, latencies } from "../receipts.ts";
import { compete, type Row, withLab } from "../row.ts";
import { untilCalm } from "../tally.ts";
import { tasksFor } from "../task-kinds.ts";
import { startDatacenters } from "../workloads.ts";

const MIN_SAMPLES = 500;

export const events: Row = {
  title: "From just before a status write to a consumer's receipt of its event, while a Task runs flat out.",
  size: 30,
  contenders: ["windlass"],
  run: (order) =>
    withLab({}, async (lab) => {
      const { workloads } = await startDatacenters(lab, order, 1, order.size);
      const measure = async () => {
        const consumer = await followTasks(lab);
        await untilCalm(lab);
        const delays: number[] = [];
        while (delays.length < MIN_SAMPLES) {
          await tasksFor(lab, "windlass").create(workloads[0]);
          delays.push(...(await consumer.take(1)).map(({ recorded, received }) => received - recorded));
        }
        await consumer.stop();
        return latencies(delays);
      };
      await compete(order, () => startWindlass(lab, ["task"]), measure);
    }),
};
