import { describe, expect, it } from "vitest";
import { MAX_PLACES_IN_LINE } from "./constraints/line.ts";
import { LONG_PERMIT_MS, RETURN_MS } from "./coverage.ts";
import { claim, member, NOW, three, verdict, workload } from "./samples.test-data.ts";
import { withOrphans } from "./view.ts";

const pod = (order, name, more, state) => claim(order, { pods: [name], ...more }, state);
const finished = (members, more) => ({
  ...claim(0, { node: "n0" }),
  members: members.map((name) => `ns/${name}`),
  finished: true,
  at: new Date(NOW).toISOString(),
  ...more,
});

describe("with zones", () => {
  const zoned = (zones, states = []) => [
    {
      ...workload(
        zones.map((zone, index) => member(`db-${index}`, `n${index}`, states[index], { zone })),
        { budget: 2 },
      ),
      topologyKey: "zone",
    },
  ];
  const first = pod(1, "db-0", {}, "Held");

  it("members of one zone go together up to the budget, and never with another zone or an unknown one", () => {
    const workloads = zoned(["a", "a", "b", undefined, "a"]);
    const states = [1, 2, 3].map((index) => verdict(pod(2, `db-${index}`), workloads, [first]).state);
    expect(states).toEqual(["Granted", "Waiting", "Waiting"]);
    expect(verdict(pod(3, "db-4"), workloads, [first, pod(2, "db-1", {}, "Held")]).state).toBe("Waiting");
  });

  it("a member that is down in an unknown zone counts against all, and the wait says why", () => {
    const answer = verdict(pod(1, "db-0"), zoned(["a", undefined], [undefined, "stopped"]));
    expect(answer).toMatchObject({ blocked: true, message: expect.stringContaining("the zone of ns/db-1 is unknown") });
  });

  it("the zone that is down cannot starve an earlier waiter of another", () => {
    expect(verdict(pod(3, "db-1"), zoned(["a", "a", "b"]), [first, pod(2, "db-2")]).reason).toBe("InLine");
  });
});

it("a node of the database that is down counts against the budget, although it is no member", () => {
  const ask = (budget) => verdict(pod(1, "db-0"), [{ ...workload(three(), { budget }), outsidersDown: ["h9"] }]);
  expect([ask(1), ask(2)]).toMatchObject([{ reason: "OutsiderDown", blocked: true }, { state: "Granted" }]);
});

describe("a request", () => {
  it("waits for the holder, by name", () => {
    const answer = verdict(pod(2, "db-1"), [workload(three())], [claim(1, { node: "n0" }, "Held")]);
    expect(answer).toEqual({
      state: "Waiting",
      reason: "PermitHeld",
      message: expect.stringMatching(/Plan ns\/h1.*node n0 \(ns\/db-0\)/),
    });
  });

  it("never says that it waits for its own holder", () => {
    const answer = verdict(pod(1, "db-1", { id: "second" }), [workload(three())], [pod(1, "db-0", {}, "Held")]);
    expect(answer).toMatchObject({
      reason: "PermitHeld",
      message: expect.stringContaining("ns/db-0 to be done first"),
    });
    expect(answer.message).not.toContain("h1");
  });

  it.each(["starting", "failing", "stopped"])("waits for a member that is %s, by name", (state) => {
    const answer = verdict(pod(1, "db-0"), [workload(three([undefined, undefined, state]))]);
    expect(answer).toMatchObject({ state: "Waiting", blocked: true, message: expect.stringContaining("ns/db-2") });
    expect(answer.message.includes("pod_name")).toBe(state !== "starting");
  });

  it("for a stopped member passes the line and any budget", () => {
    const down = [workload(three([undefined, "failing", "stopped"]), { budget: 0 })];
    expect(verdict(pod(2, "db-2"), down, [pod(1, "db-0")]).state).toBe("Granted");
  });

  it("for a failing member fits only where that member is all that counts", () => {
    const ask = (states) => verdict(pod(2, "db-2"), [workload(three(states))], [pod(1, "db-0")]).state;
    expect(ask([undefined, undefined, "failing"])).toBe("Granted");
    expect(ask([undefined, "stopped", "failing"])).toBe("Waiting");
  });

  it.each([0, 1, 2])("gets nothing where every member fails its check, under a budget of %i", (budget) => {
    const failing = [workload(three(["failing", "failing", "failing"]), { budget })];
    for (const wanted of [{ node: "n0" }, { pods: ["db-0"] }]) {
      expect(verdict(claim(1, wanted), failing)).toMatchObject({ blocked: true });
    }
  });

  it("lets a member finish starting", () => {
    expect(verdict(pod(1, "db-0"), [workload(three(["starting"]))]).reason).toBe("MemberStarting");
  });

  it("does not take a member for stopped in the moments after another holder has acted on it", () => {
    const ask = (now) => verdict(pod(1, "db-0"), [workload(three(["stopped"]))], [], [finished(["db-0"])], now);
    expect(ask(NOW).reason).toBe("PermitHeld");
    expect(ask(NOW + RETURN_MS).state).toBe("Granted");
  });

  it("that can never fit names the way out, and holds nobody back", () => {
    const crowded = workload([member("db-0", "n0"), member("db-1", "n0"), member("db-2", "n1")]);
    const hopeless = claim(1, { node: "n0" });
    expect(verdict(hopeless, [crowded])).toMatchObject({
      state: "Impossible",
      crowded: ["ns/db-0", "ns/db-1"],
      message: expect.stringMatching(/move a member.*max-unavailable to 2/),
    });
    expect(verdict(pod(2, "db-2"), [crowded], [hopeless]).state).toBe("Granted");
    expect(verdict(claim(2, { node: "n0", members: ["ns/db-1"] }), [crowded]).state).toBe("Granted");
  });

  it("for a node needs room in every workload on it", () => {
    const other = workload([member("x-0", "n0"), member("x-1", "n1", "failing")], { key: "ns/x" });
    expect(verdict(claim(1, { node: "n0" }), [workload(three()), other]).message).toContain("ns/x-1");
  });

  it("on a workload that is not enrolled keeps a Task and a Plan apart, and a Plan ignores its health", () => {
    const loose = (states) => [workload(three(states), { enrolled: false, budget: 3 })];
    const [task, plan] = [{ pods: ["db-1"] }, { node: "n0" }];
    expect(verdict(claim(2, task), loose(), [claim(1, plan, "Held")]).state).toBe("Waiting");
    expect(verdict(claim(2, plan), loose(), [claim(1, task, "Held")]).state).toBe("Waiting");
    expect(verdict(claim(2, plan), loose(), [claim(1, { ...task, recovering: true }, "Held")]).state).toBe("Waiting");
    expect(verdict(claim(2, plan), loose(), [claim(1, { node: "n1" }, "Held")]).state).toBe("Granted");
    const broken = [workload(three([undefined, undefined, "failing"]), { enrolled: false })];
    expect(verdict(claim(2, plan), broken, [claim(1, task)]).state).toBe("Granted");
  });

  it("waits while a member's pod has outlived its StatefulSet", () => {
    const orphaned = withOrphans([], [{ key: "ns/db-0", workload: "ns/db", node: "n0" }]);
    expect(verdict(claim(1, { node: "n0" }), orphaned)).toMatchObject({ reason: "WorkloadUnknown", blocked: true });
    expect(verdict(claim(1, { node: "n1" }), orphaned).state).toBe("Granted");
  });
});

describe("a mend", () => {
  const failing = (options) => [workload(three(["failing", "failing", "starting"]), options)];
  const mend = (order, name, more, state) => pod(order, name, { mend: true, ...more }, state);

  it.each(["db-0", "db-2"])("of %s passes the line and the budget", (name) => {
    expect(verdict(mend(2, name), failing(), [pod(1, name)]).state).toBe("Granted");
  });

  it("of an available member is a request like any other", () => {
    expect(verdict(mend(1, "db-1"), [workload(three(["failing"]))]).state).toBe("Waiting");
  });

  it("is stopped by a budget of 0", () => {
    expect(verdict(mend(1, "db-0"), failing({ budget: 0 })).state).toBe("Impossible");
  });

  it("waits for another mend until that one's pod is back", () => {
    expect(verdict(mend(2, "db-1"), failing(), [mend(1, "db-0", {}, "Held")]).reason).toBe("PermitHeld");
    const acted = [mend(1, "db-0", { recovering: true }, "Held")];
    const replacing = [
      workload([member("db-0", "n0", "starting", { isBeingReplaced: true }), member("db-1", "n1", "failing")]),
    ];
    expect(verdict(mend(2, "db-1"), replacing, acted).reason).toBe("PermitHeld");
    expect(verdict(mend(2, "db-1"), failing(), acted, [], 2_000).reason).toBe("PermitHeld");
    expect(verdict(mend(2, "db-1"), failing(), acted).state).toBe("Granted");
  });

  it("passes a holder that only waits for the same member, and not one that is at work on it", () => {
    expect(verdict(mend(2, "db-2"), failing(), [pod(1, "db-2", { recovering: true }, "Held")]).state).toBe("Granted");
    expect(verdict(mend(2, "db-2"), failing(), [pod(1, "db-2", {}, "Held")]).reason).toBe("PermitHeld");
  });
});

describe("the StatefulSet's own work", () => {
  const updating = (budget) => [
    workload(three().with(2, member("db-2", "n2", "available", { update: "next" })), { budget }),
  ];

  it("takes a share of the budget, and keeps others off the member that it takes next", () => {
    expect(verdict(pod(1, "db-0"), updating(1)).reason).toBe("RollingUpdate");
    expect(verdict(pod(1, "db-0"), updating(2)).state).toBe("Granted");
    expect(verdict(pod(1, "db-2"), updating(2)).reason).toBe("RollingUpdate");
  });

  it("under OrderedReady keeps a pod that would not be made again", () => {
    const ordered = [
      workload([member("db-0", "n0", "failing"), member("db-1", "n1", "available", { comesAfter: "ns/db-0" })], {
        budget: 2,
      }),
    ];
    expect(verdict(pod(1, "db-1"), ordered)).toMatchObject({ reason: "OrderedReady", blocked: true });
    expect(verdict(pod(1, "db-1", { inPlace: true }), ordered).state).toBe("Granted");
  });
});

describe("a waiter for a node", () => {
  const node = claim(1, { node: "n1" });
  const taskOnOther = (db, others = [], grants = [], now = NOW) =>
    verdict(pod(2, "x-2"), [workload(db), workload(three([], "x"), { key: "ns/x" })], [node, ...others], grants, now)
      .state;

  it("keeps its room in other workloads while it waits for a permit", () => {
    expect(taskOnOther(three(), [pod(0, "db-0", {}, "Held")])).toBe("Waiting");
    expect(taskOnOther(three(["starting"]), [], [finished(["db-0"])])).toBe("Waiting");
  });

  it("keeps none while it waits for a member's health, or for a permit whose end is not in sight", () => {
    expect(taskOnOther(three(["failing"]))).toBe("Granted");
    expect(taskOnOther(three(["starting"]), [], [finished(["db-0"])], NOW + RETURN_MS)).toBe("Granted");
    expect(taskOnOther(three(), [pod(0, "db-0", {}, "Held")], [], LONG_PERMIT_MS)).toBe("Granted");
  });

  it("is first again once the member is back, unless its holder cannot use a grant", () => {
    expect(verdict(pod(2, "db-2"), [workload(three())], [node]).reason).toBe("InLine");
    expect(verdict(pod(2, "db-2"), [workload(three())], [{ ...node, standby: true }]).state).toBe("Granted");
  });
});

it("confirms a node's permit on the members that are still on the node", () => {
  const held = claim(1, { node: "n0" }, "Held");
  const grants = [{ ...held, members: ["ns/db-0"] }];
  const confirm = (node) =>
    verdict(held, [workload([member("db-0", node), member("db-1", "n1", "stopped")])], [], grants);
  expect(confirm("n0")).toMatchObject({ reason: "MemberNotHealthy", blocked: true });
  expect(confirm("n2").state).toBe("Granted");
});

it("gives one namespace a limited number of places in line, which a mend does not need", () => {
  const line = Array.from({ length: MAX_PLACES_IN_LINE }, (_, index) => pod(index, "db-0"));
  const workloads = [workload(three()), workload(three(["failing"], "x"), { key: "ns/x" })];
  expect(verdict(pod(999, "x-0"), workloads, line).reason).toBe("LineFull");
  expect(verdict(pod(999, "x-0", { mend: true }), workloads, line).state).toBe("Granted");
  const elsewhere = line.map((each) => ({ ...each, holder: { ...each.holder, namespace: "other" } }));
  expect(verdict(pod(999, "x-0"), workloads, elsewhere).state).toBe("Granted");
});

describe("a rack's request", () => {
  const racked = (states = [], options) => [
    workload(
      [0, 1, 2, 3].map((index) => member(`db-${index}`, `n${index}`, states[index], { rack: index < 2 ? "a" : "b" })),
      options,
    ),
  ];
  const rackA = { pods: ["db-0", "db-1"], rack: "a" };

  it("goes past the budget, and waits for other racks only", () => {
    expect(verdict(claim(1, rackA), racked(["failing"])).state).toBe("Granted");
    expect(verdict(claim(1, rackA), racked([undefined, undefined, "failing"])).message).toContain("db-2");
  });

  it("with force does without health, but not without its turn", () => {
    const forced = claim(2, { ...rackA, force: true });
    expect(verdict(forced, racked([undefined, undefined, "stopped"])).state).toBe("Granted");
    expect(verdict(forced, racked(), [claim(1, { node: "n3" }, "Held")]).reason).toBe("PermitHeld");
  });

  it("never fits across racks, under a budget of zero, or for the only rack", () => {
    expect(verdict(claim(1, { ...rackA, pods: ["db-0", "db-2"] }), racked()).reason).toBe("ExceedsBudget");
    expect(verdict(claim(1, rackA), racked([], { budget: 0 })).reason).toBe("ExceedsBudget");
    expect(verdict(claim(1, rackA), [workload(racked()[0].members.slice(0, 2))]).reason).toBe("OnlyRack");
  });
});

describe("a shard's last copy", () => {
  const sharing = (holders, states, doubted) => {
    const quorums = [{ what: "shard 0", holders, doubted, needed: 1 }];
    const known = three(states).map((each, index) =>
      each.state === "available" ? { ...each, memberId: `id${index}`, quorums } : each,
    );
    return [workload(known, { budget: 3 })];
  };
  const first = pod(2, "db-0");

  it("stays up, also where its other holder is down or under a permit", () => {
    expect(verdict(first, sharing(["id0", "id1"])).state).toBe("Granted");
    expect(verdict(first, sharing(["id0"])).reason).toBe("QuorumAtStake");
    expect(verdict(first, sharing(["id0", "id1"], [undefined, "failing"])).reason).toBe("QuorumAtStake");
    expect(verdict(first, sharing(["id0", "id1"]), [claim(1, { node: "n1" }, "Held")]).reason).toBe("QuorumAtStake");
  });

  it("counts a doubted holder only if it is a healthy member", () => {
    const beside = (other, states) => verdict(first, sharing(["id0", other], states, [other]));
    expect(beside("id1").state).toBe("Granted");
    expect(beside("id1", [undefined, "failing"]).reason).toBe("QuorumAtStake");
    expect(beside("outside").reason).toBe("QuorumAtStake");
    expect(verdict(first, sharing(["id0", "outside"])).state).toBe("Granted");
  });

  it("does not hold up the decommission that moves it", () => {
    expect(verdict(pod(1, "db-0", { kind: "Pilot" }), sharing(["id0"])).state).toBe("Granted");
  });
});
