import { hasStatus } from "@windlass/lab/transport";
import { waitFor } from "@windlass/lab/wait-for";
import { CHECKS } from "../oracle.ts";
import { patienceMs } from "../settings.ts";
import { edited, nameOf } from "./edits.ts";

export const conditionOf = ({ status }, type) => status?.conditions?.find((each) => each.type === type);

/** The message with which the runtime gives up on an object. */
export const stallOf = (object) => conditionOf(object, "Stalled")?.message;

/** Waits until an object's status speaks of its present spec and `check` gives something, and gives that. */
export const untilStatus = async (run, object, what, check) => {
  const latest = () => run.present.get(object.metadata.uid);
  const isCurrent = () => latest()?.status?.observedGeneration >= object.metadata.generation;
  return run
    .until(what, () => isCurrent() && check(latest()))
    .catch((error) => {
      throw new Error(`${error.message}: ${JSON.stringify(latest()?.status?.conditions)}`);
    });
};

export const replaceSpec = (run, { kind, metadata }, value) =>
  run.site.ground.lab.api.request(
    "PATCH",
    `/apis/windlass.ops/v1alpha1/namespaces/${metadata.namespace}/${kind.toLowerCase()}s/${metadata.name}`,
    {
      contentType: "application/json-patch+json",
      body: [{ op: "replace", path: "/spec", value }],
    },
  );

/** Gives the spoilt spec, or undefined once the API server has turned it away by the name of the field. */
export const admit = async (run, { kind, field, edit }, good) => {
  const spec = edited(good, field.path, edit);
  const { namespace, ground } = run.site;
  const body = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "trial" }, spec };
  try {
    await ground.lab.api.request("POST", `/apis/${kind.apiVersion}/namespaces/${namespace}/${kind.plural}`, {
      body,
      query: { dryRun: "All" },
    });
    return spec;
  } catch (error) {
    if (hasStatus(error, 400, 422) && error.message.includes(nameOf(field.path.slice(0, 1)))) return undefined;
    throw error;
  }
};

const isOtherStep = ({ kind, metadata }) => kind === "Job" && metadata.labels["windlass.ops/step"] !== "upgrade";

/** Asks the oracle about a run, once its sources have caught up. It knows a Plan's upgrade Jobs only, and a Plan may delete its own Jobs. */
export const judge = async (run) => {
  const ask = (...checks) => {
    const changes = run.changes.filter(({ object }) => !isOtherStep(object));
    const seen = { ...run, changes, removals: () => run.removals().filter(({ resource }) => resource !== "jobs") };
    return checks.flatMap((check) => [...CHECKS[check](seen)]);
  };

  await waitFor("the run to clear up", () => ask("leftovers", "events").length === 0, { timeoutMs: patienceMs }).catch(
    () => {},
  );
  return ask("budget", "live", "leftovers", "events");
};
