import { storedBytes } from "@windlass/api/size";
import { MAX_FACT_BYTES } from "@windlass/drivers/member-facts";
import { expect, it } from "vitest";
import { decideDecommission } from "./decommission/decide.ts";
import { recordPilot } from "./record.ts";

it("keeps a Pilot small whatever its member and its pod say", () => {
  const [endless, fact] = ["<".repeat(100_000), "x".repeat(MAX_FACT_BYTES)];
  const pilot = { metadata: { name: "db-0" }, spec: { decommissioned: true } };
  const standing = { state: "Unsure", message: endless, output: endless, memberId: fact };
  const { decommission } = decideDecommission(pilot, { driver: { moves: "final" }, standing, now: 0 });
  const pod = { metadata: { uid: "u" }, spec: { containers: [{ image: `db:${"1".repeat(100_000)}` }] } };
  const evidence = { health: "Unknown", reason: "NoAnswer", message: endless, memberId: fact };
  const seen = { wanted: true, pod, evidence, evidenceAt: 0, silenceMs: 0, decommission, now: 0 };
  const { status } = recordPilot(pilot, seen, {});
  expect(status.decommission.output).toMatch(/^<+…$/);
  expect(storedBytes(status)).toBeLessThan(4096);
});
