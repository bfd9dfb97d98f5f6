import { type Constraint, waiting } from "../constraint.ts";
import { covered } from "../coverage.ts";

/** The database's own rule, as its driver reports it: a copy of every shard, say, or a majority of the masters. */
export const quorum: Constraint = {
  name: "quorum",
  exempts: ["stopped", "mend", "force", "notEnrolled"],
  check: ({ permit, workload, asked, held }) => {
    // A decommission moves the copies away before anything goes down, and has its own check of the masters.
    if (permit.movesData) return undefined;
    const taken = new Set([...asked, ...held.flatMap((other) => covered(other, workload))]);
    const stays = (id: string, doubted: ReadonlyArray<string> = []): boolean => {
      const member = workload.members.find(({ memberId }) => memberId === id);
      // An id that no member has is a node outside the workload, unless it belongs to a member that gave no answer.
      return member
        ? member.health === "Healthy" && !taken.has(member)
        : !doubted.includes(id) && workload.members.every(({ memberId }) => memberId);
    };
    for (const { key, quorums } of asked) {
      const atStake = quorums?.find(
        ({ holders, doubted, needed }) => holders.filter((id) => stays(id, doubted)).length < needed,
      );
      if (atStake) return waiting("QuorumAtStake", `waiting, since ${atStake.what} would go down with ${key}`);
    }
    return undefined;
  },
};
