import { PilotKind } from "@windlass/api/pilot";
import { withWorkload } from "../scenarios.ts";
import { replaceSpec, untilStatus } from "./trial.ts";

const workload = withWorkload(0);

/** The members' driver cannot move data, so asking one to leave is a mistake. */
export const pilotTrials = {
  kind: PilotKind,
  scenarioFor: () => workload,
  goodSpec: () => ({ decommissioned: false }),

  async play(run, { good, bad }) {
    const pilot = run.get("Pilot", "db-1");
    const { decommission } = await untilStatus(
      run,
      await replaceSpec(run, pilot, bad),
      "the edit to be seen",
      ({ status }) => status,
    );
    const isWell = ({ status }) => status.health === "Healthy" && !status.decommission;
    await untilStatus(run, await replaceSpec(run, pilot, good), "the corrected Pilot to recover", isWell);
    const wrong = [decommission && decommission.phase !== "Requested" && "it began to leave"];
    return { hasWorked: false, isDone: !bad.decommissioned, why: decommission?.message, wrong };
  },
};
