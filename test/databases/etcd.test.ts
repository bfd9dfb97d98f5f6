import { createServer } from "node:http";
import { quorum } from "@windlass/permits/rules/constraints/quorum";
import { describe, expect, it } from "vitest";
import { selfSigned } from "../support/certificate.ts";
import { driverContract, driving, leadersAmong, PATIENCE, successorsAmong } from "./contract.ts";
import { startEtcd } from "./loopback/etcd.ts";
import { etcd } from "./scenario/etcd.ts";
import { describeMaintenance } from "./scenario/suite.ts";

/** Why the permit rule keeps `asked` up, if the workload has these members. */
const quorumProblem = (asked, members) => {
  const views = members.map(({ pod, evidence }) => ({ key: pod.metadata.name, ...evidence }));
  const own = views.filter(({ key }) => key === asked.pod.metadata.name);
  return quorum.check({ permit: {}, workload: { members: views }, asked: own, held: [] })?.reason;
};

/** Listens in place of a stopped member, and keeps one Raft message unanswered, as a deleted pod's address does. */
const swallowRaftMessage = ({ peerUrl }, sender) =>
  new Promise((resolve) => {
    const server = createServer(({ url, headers, socket }) => {
      if (!server.listening || url !== "/raft" || headers["x-server-from"] !== sender) return socket.destroy();
      server.close();
      resolve(socket);
    }).listen(new URL(peerUrl).port, "127.0.0.1");
  });

describe("the driver etcd, with TLS and a login", () => {
  const servers = driverContract("etcd", startEtcd);
  const drive = (changes?) => driving("etcd", servers(), changes);

  const serverOf = ({ pod }) => servers().members.find((member) => member.pod === pod);
  const now = async ({ pod }) => ({ pod, evidence: await drive().check(pod) });

  it("gives no verdict with a wrong password, or a server of another authority", async () => {
    const [pod] = servers().pods;
    const wrong = drive({ settings: { credentialsSecret: "wrong" }, secrets: { wrong: { password: "guess" } } });
    expect(await wrong.check(pod)).toEqual({ health: "Unknown", message: "the login answered 400" });
    const other = { ...servers().secrets.tls, "ca.crt": (await selfSigned()).cert };
    const foreign = drive({ settings: { tlsSecret: "other" }, secrets: { other } });
    expect(await foreign.check(pod)).toEqual({ health: "Unknown", message: expect.stringMatching(/certificate/) });
  });

  it("gives a learner no vote and no hand-over", async () => {
    const { pod } = await servers().addLearner();
    await expect
      .poll(() => drive().check(pod), PATIENCE)
      .toMatchObject({ health: "Healthy", role: "follower", cannotLead: "it is a learner", quorums: undefined });
    const members = await drive().untilHealthy();
    const holders = expect.arrayContaining(members.map(({ evidence }) => evidence.memberId));
    expect(members[0].evidence.quorums).toMatchObject([{ holders, needed: 2 }]);
    expect(members[0].evidence.quorums[0].holders).toHaveLength(3);
  });

  it("counts a healthy member that etcd's metrics take for disconnected", async () => {
    const before = await drive().untilHealthy();
    const [[leader], [restarted]] = [leadersAmong(before), successorsAmong(before)];
    await serverOf(restarted).daemon.stop();
    const swallowed = await swallowRaftMessage(serverOf(restarted), leader.evidence.memberId);
    servers().start(serverOf(restarted));
    await drive().untilHealthy();
    const others = before.filter((member) => member !== restarted);
    const problemIfOutside = async () => quorumProblem(leader, await Promise.all(others.map(now)));
    await expect.poll(problemIfOutside, PATIENCE).toBeUndefined();

    swallowed.destroy();
    await expect.poll(problemIfOutside, PATIENCE).toBe("QuorumAtStake");
    expect(quorumProblem(leader, await drive().untilHealthy())).toBeUndefined();
  });

  it("counts a voter that is gone towards the majority's size only, and finds no leader without a majority", async () => {
    const members = await drive().untilHealthy();
    const [[leader], [gone, other]] = [leadersAmong(members), successorsAmong(members)];
    await serverOf(gone).daemon.stop();
    const problem = async () => quorumProblem(leader, await Promise.all([leader, other].map(now)));
    await expect.poll(problem, PATIENCE).toBe("QuorumAtStake");
    const [{ holders, doubted, needed }] = (await drive().check(leader.pod)).quorums;
    const trusted = new Set(holders).difference(new Set(doubted));
    expect(trusted).toEqual(new Set([leader.evidence.memberId, other.evidence.memberId]));
    expect(needed).toBe(2);

    await serverOf(other).daemon.stop();
    expect((await drive().check(leader.pod)).health).not.toBe("Healthy");
    await expect.poll(() => drive().check(leader.pod), PATIENCE).toMatchObject({ reason: "NoLeader" });

    for (const each of [gone, other]) servers().start(serverOf(each));
    expect(leadersAmong(await drive().untilHealthy())).toHaveLength(1);
  });
});

describeMaintenance("etcd on real nodes", [{ database: etcd }]);
