import { resolve } from "node:path";
import { helm } from "@windlass/lab/helm";
import { parseAllDocuments } from "yaml";

export const CHECKOUT = resolve(import.meta.dirname, "../..");
export const CHART = `${CHECKOUT}/deploy/chart`;

export const parseObjects = (yaml) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? []);

/** Renders the chart, without its CRDs unless the values ask for them. */
export const render = async (values = {}, release = "windlass") => {
  const args = ["template", release, CHART, "--namespace", "windlass"];
  const all = parseObjects(await helm(args, { values: { crds: { install: false }, ...values } }));
  const ofKind = (kind) => all.filter((object) => object.kind === kind);
  const named = (kind, component) => ofKind(kind).find(({ metadata }) => metadata.name === `windlass-${component}`);
  return { all, ofKind, named };
};

/** The environment that a kubelet would give a workload's container. `secret(name, key)` gives a Secret's value. */
export const environmentOf = (workload, secret, podName = "") => {
  const env = {};
  for (const { name, value, valueFrom } of workload.spec.template.spec.containers[0].env) {
    const ref = valueFrom?.secretKeyRef;
    env[name] =
      value?.replaceAll(/\$\((\w+)\)/g, (_, other) => env[other]) ?? (ref ? secret(ref.name, ref.key) : podName);
  }
  return env;
};
