import { hasStatus } from "@windlass/lab/transport";
import { waitFor } from "@windlass/lab/wait-for";
import { startPodServer } from "../support/pod-server.ts";
import { COLLECTIONS } from "./history.ts";
import { patienceMs } from "./settings.ts";

let runs = 0;

/** One run of a scenario: its own objects and nodes in a site, what the oracle is to allow, and what was seen. */
export const prepareRun = async (site, scenario, fault = "no fault") => {
  const { namespace, ground } = site;
  const { lab, history, removals } = ground;
  const { api } = lab;
  const id = `run${++runs}`;
  const book = history.open(id);
  const members = scenario.hasMembers ? [`${id}-db-0`, `${id}-db-1`] : [];
  const server = await startPodServer(lab, namespace, members);
  /** The API server may be away. Whatever the run does by hand is safe to repeat. */
  const insist = (what, call) => waitFor(what, async () => (await call()) ?? true);

  const run = {
    ...book,
    id,
    site,
    scenario,
    fault,
    members,
    nodes: await lab.simulator.addNodes(members.length, { run: id, site: namespace }),
    server,
    port: server.port,

    budget: 1,
    /** How often Windlass may restart each member. */
    restarts: 0,
    /** `resource/name` of all that Windlass may delete. */
    doomed: new Set(),
    /** The UID of each dependent's owner, by the dependent's. */
    dependents: new Map(),
    /** The UIDs of pods that must stay. */
    spared: new Set(),
    /** The UIDs of what the run itself has deleted. */
    byHand: new Set(),
    /** Set by a fault that takes a replica of the task service away from its calls. */
    mayLoseCalls: false,
    /** Set by a fault that empties the stream. */
    mayLoseEvents: false,
    expected: scenario.ends.toSorted(),

    calls: () => server.calls.map(({ pod, url }) => `${pod} ${url}`),
    removals: () => removals.of(id),
    grants: () => history.grantsIn(namespace).filter(({ holder }) => holder.name.startsWith(`${id}-`)),
    eventsOf: (uid) => site.events.get(uid) ?? [],

    all: (kind) => [...book.present.values()].filter((object) => object.kind === kind),
    get: (kind, name) => run.all(kind).findLast(({ metadata }) => metadata.name === `${id}-${name}`),
    until: (what, check) => waitFor(what, check, { timeoutMs: patienceMs }),

    make: (kind, name, { metadata, ...rest } = {}) =>
      insist(`${kind} ${name} to be made`, async () => {
        const apiVersion = COLLECTIONS[kind][0].replace(/^\/apis?\//, "");
        const object = { apiVersion, kind, metadata: { namespace, name: `${id}-${name}`, ...metadata }, ...rest };
        return api.create(object).catch((error) => (hasStatus(error, 409) ? api.get(object) : Promise.reject(error)));
      }),
    patch: (object, patch) => insist(`a change of ${object.metadata.name}`, () => api.patch(object, patch)),
    /** Deletes an object, and waits until it is gone. */
    async remove(object) {
      const { uid, name } = object.metadata;
      run.byHand.add(uid);
      await insist(`${name} to be deleted`, () =>
        api
          .delete(object, { preconditions: { uid } })
          .catch((error) => hasStatus(error, 404, 409) || Promise.reject(error)),
      );
      await run.until(`${name} to go`, () =>
        book.changes.some((each) => each.isGone && each.object.metadata.uid === uid),
      );
    },

    /** Plays the scenario to its end. If that does not come, the oracle hears of it. */
    async play() {
      run.isPlaying = true;
      try {
        await scenario.play(run);
      } catch (error) {
        const said = ["Task", "Plan", "Ownership", "Pilot"].flatMap(run.all).map(({ status }) => status?.conditions);
        run.failure = `${error.message}: ${JSON.stringify(said)}`;
      }
      run.hasEnded = true;
    },
    close() {
      server.close();
      history.close(id);
    },
  };
  await scenario.setUp?.(run);
  return run;
};
