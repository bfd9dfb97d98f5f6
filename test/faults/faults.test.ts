import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { buildBroken } from "./broken-build.ts";
import { CASSANDRA_SCENARIOS } from "./cassandra.ts";
import { MODES, recordWrites, tryPoints } from "./crash.ts";
import { GATE_FAULTS, GATE_SCENARIOS, rollout } from "./gate.ts";
import { startHarness } from "./harness.ts";
import { HOLD_FAULTS } from "./holds.ts";
import { hooks } from "./hooks.ts";
import { install, withInstallation } from "./installation.ts";
import { MIRROR_SCENARIOS, SERVE_UPSTREAM } from "./mirrors.ts";
import { MISTAKES } from "./mistakes.ts";
import { API_RESTART, OUTAGES, UNREAD_SELECTOR } from "./outages.ts";
import { playDuring, playOwnFaults } from "./play.ts";
import { REPLACEMENTS } from "./replacements.ts";
import { SCENARIOS, schedule } from "./scenarios.ts";
import { pick } from "./seed.ts";
import { isFullRun, soakMs } from "./settings.ts";
import { soak } from "./soak.ts";
import { SUITES, tryBadSpecs } from "./specs/suite.ts";
import { UNHEALTHY, UNHEALTHY_SLICE } from "./unhealthy.ts";
import { startInThePast, STALE_VIEWS } from "./views.ts";

const RUNS_AT_ONCE = 12;
const LASTING_MS = 5_000;

const ONLY_IN_FULL = [...GATE_SCENARIOS, hooks, schedule, ...CASSANDRA_SCENARIOS, ...MIRROR_SCENARIOS];
const CRASHED = [...SCENARIOS, ...(isFullRun ? ONLY_IN_FULL : [rollout])];

let harness, baseline;

beforeAll(async () => {
  harness = await startHarness();
  baseline = await install(harness, { hasGate: true, env: isFullRun ? SERVE_UPSTREAM : {} });
  expect(await recordWrites(baseline, CRASHED)).toEqual([]);
  if (isFullRun) await baseline.stop();
});

afterAll(async () => {
  if (!isFullRun) await baseline?.stop();
  await harness?.stop();
});

const pointsOf = (scenario, victim) => harness.writes.get(scenario).filter(({ service }) => service === victim);

const sortOf = ({ point, mode }) => `${mode} ${point.service} ${point.what}`;

const expectNoHarm = (name, { options = {}, setUp, fault }) =>
  withInstallation(harness, options, async (installation) => {
    const made = await setUp?.(installation);
    const { runs, violations } = await playDuring(installation, name, (playing) => fault(playing, made));
    harness.count("runs under a stale view or an outage", runs.length);
    expect(violations).toEqual([]);
  });

const expectNoHarmIn = (scenarios) => {
  const services = [...new Set(scenarios.flatMap((scenario) => scenario.services))];
  return withInstallation(harness, { services, hasGate: scenarios[0].hasGate }, async (installation) =>
    expect(await playOwnFaults(installation, scenarios)).toEqual([]),
  );
};

describe.runIf(!isFullRun).concurrent("a seeded slice", () => {
  it("of unhealthy members does no harm", async () =>
    expect(await playOwnFaults(baseline, UNHEALTHY_SLICE)).toEqual([]));

  it.for(SUITES)("of bad specs for $kind.kind does no harm, says why, and recovers once corrected", async (suite) =>
    expect(await tryBadSpecs(baseline, suite)).toEqual([]),
  );
});

it.runIf(!isFullRun)("a seeded slice of crashes and lost replies does no harm", async () => {
  const trials = CRASHED.map((scenario) => ({
    scenario,
    points: [
      pick(
        scenario.name,
        scenario.victims.flatMap((victim) => pointsOf(scenario, victim)),
      ),
    ],
    mode: pick(`${scenario.name} mode`, Object.keys(MODES)),
  }));
  const { violations, reached } = await tryPoints(baseline, trials);
  harness.count("fault points tried", reached.length);
  expect(violations).toEqual([]);
  expect(reached).not.toHaveLength(0);
});

describe.runIf(isFullRun).concurrent("side by side", () => {
  it("soak: memory and descriptors stay level", { timeout: soakMs + 600_000 }, () => soak(harness, soakMs));

  for (const scenario of CRASHED) {
    it(`crash: in "${scenario.name}", before and after each write, and with its reply lost`, async () => {
      // Where several services are at work, a run has one point of each.
      const lists = scenario.victims.map((victim) => pointsOf(scenario, victim));
      const rows = Array.from({ length: Math.max(...lists.map(({ length }) => length)) }, (_, index) =>
        lists.flatMap((points) => points[index] ?? []),
      );
      const wanted = rows.flatMap((points) => Object.keys(MODES).map((mode) => ({ scenario, points, mode })));
      const reached = [];
      const tryAtOnce = async (trials) => {
        const tried = await withInstallation(harness, scenario, (installation) => tryPoints(installation, trials));
        expect(tried.violations).toEqual([]);
        reached.push(...tried.reached);
      };
      for (let from = 0; from < wanted.length; from += RUNS_AT_ONCE)
        await tryAtOnce(wanted.slice(from, from + RUNS_AT_ONCE));
      const all = wanted.flatMap(({ points, mode }) => points.map((point) => ({ point, mode })));
      harness.count(`fault points in "${scenario.name}", of ${all.length} aimed at`, reached.length);
      harness.count("fault points tried", reached.length);

      // Where callers race, some writes come only when one of them wins. Those get many more runs.
      for (const [sort, [{ point, mode }]] of Map.groupBy(all, sortOf)) {
        if (reached.map(sortOf).includes(sort)) continue;
        await tryAtOnce(Array.from({ length: RUNS_AT_ONCE }, () => ({ scenario, points: [point], mode })));
      }
      expect(new Set(reached.map(sortOf))).toEqual(new Set(all.map(sortOf)));
    });
  }
  for (const [name, fault] of Object.entries(STALE_VIEWS)) it(`view: ${name}`, () => expectNoHarm(name, { fault }));
  it("view: the services are restarted, and first list the past", () =>
    expectNoHarm("past", { fault: startInThePast }));
  for (const [name, outage] of Object.entries(OUTAGES)) it(`outage: ${name}`, () => expectNoHarm(name, outage));
  it("outage: the first lists for an Ownership's selector fail", () => expectNoHarmIn([UNREAD_SELECTOR]));

  for (const scenario of REPLACEMENTS) {
    it(`replaced: ${scenario.name}`, async () => {
      await expectNoHarmIn([scenario]);
      harness.count("runs with a replaced object or a missed state");
    });
  }

  for (const [name, scenarios] of Object.entries(UNHEALTHY)) {
    it(`health: ${name}`, async () => {
      await expectNoHarmIn(scenarios);
      harness.count("runs with unhealthy members", scenarios.length);
    });
  }

  for (const scenario of GATE_FAULTS) it(`gate: ${scenario.name}`, () => expectNoHarmIn([scenario]));

  for (const scenario of HOLD_FAULTS) it(`hold: ${scenario.name}`, () => expectNoHarmIn([scenario]));

  for (const mistake of MISTAKES) {
    const { name, check, says, service, scenario, trial } = mistake;
    it(`broken build: the check "${check}" catches ${name}`, async () => {
      const builds = { [service]: await buildBroken(harness.lab.folder, mistake) };
      const isCaught = (violations) => violations.some((each) => each.check === check && says.test(each.what));
      // A correct build also has leftovers for a moment, so a violation counts only if it lasts.
      let since;
      const hasLasted = (violations) => {
        since = isCaught(violations) ? (since ?? performance.now()) : undefined;
        return performance.now() - since > LASTING_MS;
      };
      const violations = await withInstallation(harness, { ...scenario, builds }, (installation) =>
        trial(installation, hasLasted),
      );
      expect(violations).toSatisfy(isCaught);
      harness.count("broken builds caught");
    });
  }
});

// This comes last: it disturbs every installation, and Kubernetes' own controllers lag for a minute or two afterwards.
it.runIf(isFullRun)("outage: the API server is restarted", () => expectNoHarm("API restart", API_RESTART));
