import { jetstreamManager } from "@nats-io/jetstream";
import { waitFor } from "@windlass/lab/wait-for";
import { expect } from "vitest";
import { gaugeOf } from "../scale-out/fleet.ts";
import { SERVICES } from "./installation.ts";
import { startPartitionProxy, startThreeNats } from "./nats.ts";
import { letFaultLast } from "./play.ts";
import { ownership } from "./scenarios.ts";
import { chance } from "./seed.ts";

export const preload = (name) => `--import ${new URL(`preload/${name}.js`, import.meta.url).href}`;

const untilEachSees = (replicas, count) =>
  waitFor(`each replica to know of ${count}`, async () =>
    (await Promise.all(replicas.map((replica) => gaugeOf(replica, "windlass_replicas")))).every(
      (seen) => seen === count,
    ),
  );

/** Gives each service a second replica. */
const addReplicas = async (installation, env) => {
  const first = [...installation.replicas];
  const second = await Promise.all(SERVICES.map((service) => installation.start(service, env)));
  await untilEachSees(installation.replicas, 2);
  return { first, second };
};

const signal = (replicas, name) => replicas.forEach(({ child }) => child.kill(name));
const excuse = (runs, loss) => runs.forEach((run) => (run[loss] = true));

/** Freezes some replicas until the others have taken over and `meanwhile` is done. */
const freeze = async ({ installation, runs }, frozen, meanwhile) => {
  excuse(runs, "mayLoseCalls");
  signal(frozen, "SIGSTOP");
  await Promise.all([
    meanwhile(),
    untilEachSees(
      installation.replicas.filter((each) => !frozen.includes(each)),
      1,
    ),
  ]);
  signal(frozen, "SIGCONT");
  await untilEachSees(installation.replicas, 2);
};

export const restartNats =
  (emptyStore) =>
  async ({ installation, runs, resume }) => {
    if (emptyStore) excuse(runs, "mayLoseEvents");
    await installation.nats.server.stop();
    void resume();
    await letFaultLast();
    await installation.nats.server.start({ emptyStore });
  };

/** Applies a fault to a seeded share of the requests that match, until the runs end. */
export const atRandom =
  (share, faults, matches = () => true) =>
  async ({ installation, resume }) => {
    let requests = 0;
    const isHit = (request) => matches(request) && chance(`request ${requests++}`) < share / faults.length;
    const rules = faults.map((fault) => installation.proxy.inject(isHit, fault));
    await resume();
    for (const rule of rules) rule.lift();
    installation.harness.count(
      "requests refused, or their replies lost, at random",
      rules.flatMap(({ caught }) => caught).length,
    );
  };

export const REFUSALS = [
  { type: "fail", status: 429, retryAfterSeconds: 1 },
  { type: "fail", status: 500 },
];

export const API_RESTART = {
  async fault({ installation, resume }) {
    const { apiServer } = installation.harness.lab;
    const stopped = apiServer.stop();
    void resume();
    await stopped;
    await apiServer.start();
  },
};

/** Each has a `fault`. It may have `options` for its installation, and a `setUp` whose result is passed to `fault`. */
export const OUTAGES = {
  "NATS is killed": { setUp: addReplicas, fault: restartNats(false) },
  "NATS comes back with an empty store": { setUp: addReplicas, fault: restartNats(true) },

  "NATS is cut off from one replica of each service": {
    async setUp(installation) {
      const link = await startPartitionProxy(installation.nats.server.port);
      return { link, ...(await addReplicas(installation, { NATS_URL: link.url })) };
    },
    async fault({ installation, runs, resume }, { link, first }) {
      excuse(runs, "mayLoseCalls");
      link.cut();
      void resume();
      await untilEachSees(first, 1);
      // Both replicas now believe that they own the same objects.
      await letFaultLast();
      link.restore();
      await untilEachSees(installation.replicas, 2);
    },
  },

  "the stream's leader among three NATS servers is lost for good": {
    options: { startNats: startThreeNats },
    setUp: addReplicas,
    async fault({ installation, runs, resume }) {
      excuse(runs, "mayLoseCalls");
      const { streams } = await jetstreamManager(installation.connection);
      const { cluster } = await streams.info("WINDLASS_EVENTS");
      expect(cluster.replicas).toHaveLength(2);
      await installation.nats.named(cluster.leader).stop();
      await resume();
    },
  },

  "the API server answers a fifth of all requests with 429 or 500": { fault: atRandom(0.2, REFUSALS) },

  "the API server answers everything with 500 for a while": {
    async fault({ installation: { proxy }, resume }) {
      const rule = proxy.inject(() => true, { type: "fail", status: 500 });
      proxy.cut(({ isWatch }) => isWatch);
      void resume();
      await letFaultLast();
      rule.lift();
      expect(rule.caught).not.toHaveLength(0);
    },
  },

  "one replica of each service is frozen, and woken once the other has taken over": {
    setUp: addReplicas,
    fault: (playing, { second }) => freeze(playing, second, () => void playing.resume()),
  },

  "one replica of each service is frozen, and woken once the other has finished": {
    setUp: addReplicas,
    async fault(playing, { second }) {
      await freeze(playing, second, playing.resume);
      // The woken replicas need time to send whatever they were about to send.
      await letFaultLast();
    },
  },

  "replicas whose clocks are a minute apart take over from each other": {
    setUp: (installation) => addReplicas(installation, { NODE_OPTIONS: preload("clock"), CLOCK_OFFSET_MS: "60000" }),
    async fault(playing, { first, second }) {
      const loggedAt = ({ lines }) => new Date(JSON.parse(lines[0]).time).getTime();
      expect(loggedAt(second[0]) - loggedAt(first[0])).toBeGreaterThanOrEqual(60_000);
      await freeze(playing, second, () => void playing.resume());
      await freeze(playing, first, () => {});
    },
  },
};

/** The Ownership is `Bound` before the collector has read what its selector matches. */
export const UNREAD_SELECTOR = {
  ...ownership,
  async play(run) {
    const isList = ({ path, query, isWatch }) => !isWatch && path.endsWith("/secrets") && query.has("labelSelector");
    const rule = run.installation.proxy.inject(isList, { type: "fail", status: 500 }, 4);
    await ownership.play(run);
    expect(rule.caught).not.toHaveLength(0);
  },
};
