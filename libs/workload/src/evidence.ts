import type { DataHeld, Health, Role } from "@windlass/api/pilot";

/** Something that a database has only while enough of some members are up, such as a shard. */
export interface Quorum {
  readonly what: string;
  /** The members that have a part in it, by the database's own ids. */
  readonly holders: ReadonlyArray<string>;
  /** The holders that may be down. Each counts only if it is a member of the workload, and passes its own check. */
  readonly doubted?: ReadonlyArray<string>;
  readonly needed: number;
}

/** What a member's health check has shown. `message` goes into events, so it never quotes the member's output. */
export interface Evidence {
  readonly health: Health;
  readonly reason: string;
  readonly message: string;
  readonly version?: string;
  readonly memberId?: string;
  readonly data?: DataHeld;
  /** Absent where the database has no leaders, or the member does not say. A sharded database has one leader a shard. */
  readonly role?: Role;
  /** Of a follower: the `memberId` of the leader that it follows, if it says. */
  readonly follows?: string;
  /** Of a follower: why a hand-over cannot go to it, as in "it is a learner". */
  readonly cannotLead?: string;
  /** The ids of the members that this one takes for down. */
  readonly seesDown?: ReadonlyArray<string>;
  /** The ids of those that also share replicas with it, whether they are the workload's pods or not. */
  readonly replicasDown?: ReadonlyArray<string>;
  /** The quorums that this member has a part in. A driver may leave them out unless a permit is being decided. */
  readonly quorums?: ReadonlyArray<Quorum>;
}

export const unhealthy = (reason: string, message: string): Evidence => ({ health: "Unhealthy", reason, message });
export const unknown = (reason: string, message: string): Evidence => ({ health: "Unknown", reason, message });

export const NO_EVIDENCE = unknown("NoEvidence", "it has not been heard from yet");

/** The reasons by which a driver says that a member is catching up. Such a member may take any time to start. */
export const isCatchingUp = (reason: string | undefined): boolean => reason === "Joining" || reason === "Recovering";

/** A member that has left its cluster serves nothing, whatever its pod says. */
export const decommissionedEvidence = (evidence?: Evidence): Evidence => ({
  ...evidence,
  health: "Unhealthy",
  reason: "Decommissioned",
  message:
    "it has been decommissioned: lower replicas, or else it must be replaced, by deleting its claims and its pod",
});

/** A member that has just come back calls itself healthy before its peers send it requests again. */
export const crossChecked = (all: ReadonlyArray<Evidence>): Array<Evidence> => {
  const doubted = new Set(all.flatMap(({ seesDown }) => seesDown ?? []));
  return all.map((each) =>
    each.health === "Healthy" && each.memberId && doubted.has(each.memberId)
      ? { ...each, ...unknown("DownForPeers", "a peer still takes it for down") }
      : each,
  );
};

/** The database's nodes that are down and are no members. Each member whose id is unknown may be one of those ids. */
export const outsidersDown = (
  all: ReadonlyArray<Evidence>,
  memberIds: ReadonlyArray<string | undefined>,
): Array<string> => {
  const down = new Set(all.flatMap(({ replicasDown }) => replicasDown ?? []));
  return [...down.difference(new Set(memberIds))].slice(memberIds.filter((id) => id === undefined).length);
};
