import { BUDGET_ANNOTATION } from "@windlass/api/names";
import type { PermitAnswer } from "@windlass/api/permit";
import type { Health } from "@windlass/api/pilot";
import * as Result from "effect/Result";
import type { Party } from "./party.ts";

export interface MemberView {
  readonly key: string;
  readonly node?: string;
  readonly health: Health;
  readonly message: string;
}

/** A workload as a permit is decided on it. */
export interface WorkloadView {
  /** `namespace/statefulset/db` and the like. */
  readonly key: string;
  readonly enrolled: boolean;
  readonly budget: Result.Result<number, string>;
  readonly members: ReadonlyArray<MemberView>;
}

export const GRANTED: PermitAnswer = { state: "Granted", reason: "Granted", message: "the permit is granted" };
export const RELEASED: PermitAnswer = { state: "Released", reason: "Released", message: "the permit has ended" };

/** A node's permit also covers whatever member has come to the node since. */
export const covered = (party: Party, workload: WorkloadView): Array<MemberView> =>
  workload.members.filter(({ key, node }) => party.members.has(key) || (node !== undefined && node === party.node));

/** The members that count against the budget: those that are not healthy, and those under the given permits. */
export const spent = (workload: WorkloadView, parties: ReadonlyArray<Party>): Set<MemberView> =>
  new Set([
    ...workload.members.filter(({ health }) => health !== "Healthy"),
    ...parties.flatMap((party) => covered(party, workload)),
  ]);

const isPlan = (party: Party): boolean => party.holder.kind === "Plan";
const nameOf = ({ holder }: Party): string => `${holder.kind} ${holder.namespace}/${holder.name}`;
const listOf = (members: ReadonlyArray<MemberView>): string =>
  members
    .slice(0, 5)
    .map(({ key }) => key)
    .join(", ") + (members.length > 5 ? ` and ${members.length - 5} more` : "");
const waiting = (reason: string, message: string): PermitAnswer => ({ state: "Waiting", reason, message });

const forMember = ({ key, health, message }: MemberView): PermitAnswer =>
  waiting("MemberNotHealthy", `waiting for ${key}, whose health is ${health}: ${message}`);

const forParty = (other: Party, workload: WorkloadView): PermitAnswer => {
  const what = other.node
    ? `node ${other.node} (${listOf(covered(other, workload))})`
    : listOf(covered(other, workload));
  return other.standing === "waiting"
    ? waiting("InLine", `waiting behind ${nameOf(other)}, which asked first, for ${what}`)
    : waiting("PermitHeld", `waiting for ${nameOf(other)}, which holds the permit for ${what}`);
};

/** Only a member that is known to be down costs nothing. One whose health is unknown may be serving. */
const isFree = (asked: ReadonlyArray<MemberView>): boolean => asked.every(({ health }) => health === "Unhealthy");

/** Why a request cannot fit a workload whatever anyone else does. */
export const neverFits = (party: Party, workload: WorkloadView): PermitAnswer | undefined => {
  const asked = covered(party, workload);
  if (isFree(asked) || (isPlan(party) && !workload.enrolled)) return undefined;
  if (Result.isFailure(workload.budget)) {
    return { state: "Impossible", reason: "InvalidBudget", message: `${workload.key}: ${workload.budget.failure}` };
  }
  const budget = workload.budget.success;
  if (asked.length <= budget) return undefined;
  const move = party.node && budget > 0 ? "move a member to another node, or " : "";
  const message =
    `${party.node ? `node ${party.node}` : "the step"} would take down ${listOf(asked)} at once, and the budget of ` +
    `${workload.key} is ${budget}: ${move}set its annotation ${BUDGET_ANNOTATION} to ${asked.length}`;
  return { state: "Impossible", reason: "ExceedsBudget", message };
};

/** A Plan takes turns with Tasks on a workload that is not enrolled, but never waits on its health, nor behind one who does. */
const planOnUnenrolled = (workload: WorkloadView, others: ReadonlyArray<Party>): PermitAnswer | undefined => {
  const isHealthy = workload.members.every(({ health }) => health === "Healthy");
  const task = others.find(
    (other) => !isPlan(other) && (other.standing === "active" || (other.standing === "waiting" && isHealthy)),
  );
  return task && forParty(task, workload);
};

/** `rivals` are the other permits that are had, and those waited for ahead of this one. */
const waitOn = (party: Party, workload: WorkloadView, rivals: ReadonlyArray<Party>): PermitAnswer | undefined => {
  const asked = covered(party, workload);
  if (asked.length === 0) return undefined;
  const others = rivals.filter((other) => covered(other, workload).length > 0);
  if (isPlan(party) && !workload.enrolled) return planOnUnenrolled(workload, others);

  const overlaps = (other: Party) => covered(other, workload).some((member) => asked.includes(member));
  const atWork = others.find((other) => other.standing === "active" && overlaps(other));
  if (atWork) return forParty(atWork, workload);
  // Mending passes the line too, or those who wait for the broken member would keep it broken.
  if (isFree(asked)) return undefined;

  const had = others.filter((other) => other.standing !== "waiting");
  const plan = workload.enrolled ? undefined : others.find((other) => isPlan(other) && other.standing !== "recovering");
  if (plan) return forParty(plan, workload);
  const notHealthy = workload.members.filter(({ health }) => health !== "Healthy");
  const budget = Result.getOrElse(workload.budget, () => 0);
  const fitsBeside = (parties: ReadonlyArray<Party>) => new Set([...asked, ...spent(workload, parties)]).size <= budget;

  if (!fitsBeside(had)) {
    const holder = had.find((other) => other.standing === "active");
    const member = notHealthy.find((each) => !asked.includes(each));
    const cause = holder ?? (member ? undefined : had[0]);
    return cause ? forParty(cause, workload) : member && forMember(member);
  }
  // Those ahead keep their room, so a later request can only use what they leave.
  const ahead = others.filter((other) => other.standing === "waiting");
  const first = ahead.find(overlaps) ?? (fitsBeside(others) ? undefined : ahead.at(-1));
  return first && forParty(first, workload);
};

/**
 * Decides one request, on every workload that it touches, all or nothing. Asked of a permit that is already had, it
 * says whether the permit still fits. `isHopeless` picks out waiters that can never fit, and so hold nobody back.
 *
 * No set of waiters can deadlock: there is one line for all workloads, and a waiter holds nothing.
 */
export const judge = (
  party: Party,
  workloads: ReadonlyArray<WorkloadView>,
  parties: ReadonlyArray<Party>,
  isHopeless: (other: Party) => boolean,
): PermitAnswer => {
  const place = party.standing === "waiting" ? parties.findIndex(({ key }) => key === party.key) : 0;
  const rivals = parties.filter(
    (other, index) =>
      other.key !== party.key && (other.standing !== "waiting" || ((place < 0 || index < place) && !isHopeless(other))),
  );
  const first = (check: (workload: WorkloadView) => PermitAnswer | undefined) =>
    workloads.values().map(check).find(Boolean);
  return (
    first((workload) => neverFits(party, workload)) ?? first((workload) => waitOn(party, workload, rivals)) ?? GRANTED
  );
};

/** A finished permit ends when its members in enrolled workloads are healthy again, and never by a timer. */
export const judgeEnd = (party: Party, workloads: ReadonlyArray<WorkloadView>): PermitAnswer => {
  const member = workloads
    .flatMap((workload) => (workload.enrolled ? covered(party, workload) : []))
    .find(({ health }) => health !== "Healthy");
  return member ? forMember(member) : RELEASED;
};
