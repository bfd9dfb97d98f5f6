import { type Evidence, type Quorum, unknown } from "@windlass/workload/evidence";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { type DriverFactory, probingDriver } from "../driver.ts";
import type { HandOver } from "../hooks.ts";
import { majorityOf } from "../majority.ts";
import { MemberError } from "../member-error.ts";
import { httpProbeProblem, readDriverSettings, timingOf } from "../settings.ts";
import { type EtcdApi, etcdApi, EtcdSettings } from "./etcd-api.ts";

const HAND_OVER_MS = 15_000;

/**
 * A voter that this member has no connection to may be gone, as one is after a careless scale-down. It may also be well:
 * if a message to a peer's old pod fails after the new pod has connected, etcd shows no connection until the next one.
 */
const quorumsOf = Effect.fnUntraced(function* (api: EtcdApi, self: string): Effect.fn.Return<Quorum[], MemberError> {
  const [voters, connected] = yield* Effect.all([api.voters, api.connected], { concurrency: 2 });
  // No wait would make the restart of an only member any safer.
  if (voters.length === 1) return [];
  const doubted = voters.filter((id) => id !== self && !connected.includes(id));
  const what = `the majority of etcd's ${voters.length} voters`;
  return [{ what, holders: voters, doubted, needed: majorityOf(voters.length) }];
});

const probe = Effect.fnUntraced(function* (
  api: EtcdApi,
  timeoutMs: number,
  forPermit: boolean,
): Effect.fn.Return<Evidence, MemberError> {
  const { id, leader, version, bytes, hasAlarm, isLearner } = yield* api.status;
  const facts = {
    memberId: id,
    version,
    data: { bytes },
    ...(leader === id ? { role: "leader" as const } : { role: "follower" as const, follows: leader }),
    cannotLead: isLearner ? "it is a learner" : undefined,
    quorums: forPermit && !isLearner ? yield* quorumsOf(api, id) : undefined,
  };
  if (!leader) return { ...facts, health: "Unhealthy", reason: "NoLeader", message: "it knows of no leader" };
  if (hasAlarm) return { ...facts, health: "Unhealthy", reason: "Alarm", message: "etcd has raised an alarm" };

  // A member that is behind may keep the read waiting for longer than the whole check may take.
  const late = { duration: timeoutMs / 2, orElse: () => Effect.succeed(false) };
  return (yield* Effect.timeoutOrElse(api.isCaughtUp, late))
    ? { ...facts, health: "Healthy", reason: "CaughtUp", message: "it has applied what the leader has committed" }
    : { ...facts, ...unknown("Recovering", "it has a leader, but cannot serve a quorum read yet") };
});

const handOver = (settings: EtcdSettings): HandOver => ({
  timeoutMs: HAND_OVER_MS,
  run: (kube, { pod, successor: { evidence } }) =>
    evidence.memberId
      ? etcdApi(kube, pod, settings).transferLeadership(evidence.memberId)
      : Effect.fail(new MemberError({ message: "the successor has not said which member it is" })),
});

export const etcd: DriverFactory = (text) =>
  Result.map(readDriverSettings(EtcdSettings, text, httpProbeProblem), (settings) =>
    probingDriver(
      settings,
      (kube, pod, purpose) => probe(etcdApi(kube, pod, settings), timingOf(settings).timeoutMs, purpose === "permit"),
      { hooks: { handOver: handOver(settings) } },
    ),
  );
