import { readFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "@windlass/lab/wait-for";
import { parseAllDocuments } from "yaml";
import { untilPodsReady } from "../support/objects.ts";

export const UPSTREAM = process.env.WINDLASS_UPSTREAM_DIR;

export const upstreamText = (path) => readFileSync(join(UPSTREAM ?? "", path), "utf8");

export const upstreamObjects = (path) => parseAllDocuments(upstreamText(path)).flatMap((each) => each.toJS() ?? []);

export const mirrorOf = ({ kind, metadata: { namespace, name } }) => ({
  apiVersion: "windlass.ops/v1alpha1",
  kind: kind === "Plan" ? "Plan" : "Task",
  metadata: { namespace, name },
});

/** Writes a status, as the upstream controller would have. */
export const setStatus = (api, { apiVersion, kind, metadata: { namespace, name } }, status) =>
  api.patch(`/apis/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}/status`, { status });

/** Waits for a Kubernetes Event on an object, and gives its message. */
export const untilTold = (api, { metadata }, reason) =>
  waitFor(`the Event ${reason} on ${metadata.name}`, async () => {
    const fieldSelector = `involvedObject.uid=${metadata.uid},reason=${reason}`;
    return (await api.list(`/api/v1/namespaces/${metadata.namespace}/events`, { fieldSelector }))[0]?.message;
  });

/** A Deployment that looks like an upstream controller's. No such controller runs in it. */
export const startLookalike = async (api, namespace, known, env = []) => {
  const labels = { ...known, app: "lookalike" };
  const spec = { terminationGracePeriodSeconds: 0, containers: [{ name: "main", image: "lab/busybox:1", env }] };
  const deployment = await api.create({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { namespace, name: "upstream" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await untilPodsReady(api, namespace, "app=lookalike", 1);
  return { scale: (replicas) => api.patch(deployment, { spec: { replicas } }) };
};

/** The example that docs/migration.md gives of a kind. */
export const documented = (kind) =>
  [...readFileSync(new URL("../../docs/migration.md", import.meta.url), "utf8").matchAll(/```yaml\n(.*?)```/gs)]
    .flatMap(([, yaml]) => parseAllDocuments(yaml).map((each) => each.toJS()))
    .find((object) => object.kind === kind);
