import { setTimeout as sleep } from "node:timers/promises";
import { asContender, startWindlass } from "../contenders.ts";
import { installCassOperator, startCassOperator, startUpgradeController } from "../peers.ts";
import { rest } from "../rest.ts";
import { range, type Row, withLab } from "../row.ts";
import { untilCalm } from "../tally.ts";

const SERVICES = ["task", "plan-scheduler", "pilot-sync", "ownership-garbage-collector"];
const SETTLE_MS = 5_000;

export const idle: Row = {
  title: "Each process on an empty cluster: from its start until it is ready, and then at rest.",
  contenders: ["windlass", "cass-operator", "system-upgrade-controller"],
  run: (order) =>
    withLab({}, async (lab) => {
      if (order.contenders.includes("cass-operator")) await installCassOperator(lab);
      const entrants = order.contenders.flatMap((contender) =>
        contender === "windlass" ? SERVICES.map((variant) => ({ contender, variant })) : [{ contender }],
      );
      const start = ({ contender, variant }) => {
        if (variant) return startWindlass(lab, [variant]);
        const startPeer = contender === "cass-operator" ? startCassOperator : startUpgradeController;
        return asContender(startPeer(lab, order.binaries[contender]));
      };

      const resting = [];
      for (const entrant of entrants) {
        for (const run of range(order.runs)) {
          await untilCalm(lab);
          const began = performance.now();
          const running = await start(entrant);
          order.record({ ...entrant, figures: { readyMs: performance.now() - began } });
          if (run < order.runs - 1) await running.stop();
          else resting.push(...running.pids);
        }
      }
      await sleep(SETTLE_MS);
      const used = await rest(resting, order.quietSeconds);
      for (const [index, entrant] of entrants.entries()) order.record({ ...entrant, figures: used[index] });
    }),
};
