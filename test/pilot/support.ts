import { waitFor } from "@windlass/lab/wait-for";
import { until } from "../support/objects.ts";

export const pilotRef = (namespace, name) => ({
  apiVersion: "windlass.ops/v1alpha1",
  kind: "Pilot",
  metadata: { namespace, name },
});

export const untilPilot = (api, namespace, name, check) =>
  until(api, pilotRef(namespace, name), ({ status }) => status && check(status));

export const pilotsOf = (api, namespace) => api.list(`/apis/windlass.ops/v1alpha1/namespaces/${namespace}/pilots`);

export const untilHealthy = (api, namespace, count) =>
  waitFor(`${count} healthy Pilots in ${namespace}`, async () => {
    const pilots = await pilotsOf(api, namespace);
    return pilots.filter(({ status }) => status?.health === "Healthy").length === count && pilots;
  });

/** The metadata that enrols a StatefulSet. */
export const enrolled = (driver = "ready", annotations = {}) => ({
  labels: { "windlass.ops/pilot": driver },
  annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`windlass.ops/${key}`, value])),
});

/** The grants on a namespace's members, read from the Lease. */
export const grantsIn = async (api, namespace) => {
  const lease = await api.find("/apis/coordination.k8s.io/v1/namespaces/default/leases/windlass-permits");
  return JSON.parse(lease?.metadata.annotations["windlass.ops/grants"] ?? "[]").filter(
    ({ holder }) => holder.namespace === namespace,
  );
};
