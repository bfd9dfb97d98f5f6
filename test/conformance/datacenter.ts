import { standInRing } from "../cassandra/datacenter.ts";
import { startStatefulSet, until } from "../support/objects.ts";
import { upstreamObjects } from "./support.ts";

export const cassandraTask = (namespace, name, spec = {}, metadata = {}) => ({
  apiVersion: "control.k8ssandra.io/v1alpha1",
  kind: "CassandraTask",
  metadata: { namespace, name, ...metadata },
  spec: { datacenter: { namespace, name: "dc1" }, jobs: [{ name: "run", command: "cleanup" }], ...spec },
});

export const untilCompleted = (api, task) =>
  until(api, task, ({ metadata }) => metadata.labels?.["control.k8ssandra.io/status"] === "completed");

/**
 * cass-operator's sample datacenter, with the StatefulSets that it would make, and pods that answer as the management
 * API's stand-in. It exists once `start` has been called.
 */
export const sampleDatacenter = async (cluster, context, { name = "dc1", clusterName, racks, sets } = {}) => {
  const { api } = cluster;
  const [sample] = upstreamObjects("cass-operator/default-three-rack-three-node-dc.yaml");
  const spec = { ...sample.spec, ...(clusterName && { clusterName }), ...(racks && { racks, size: racks.length }) };
  const setOf = (rack) => `${spec.clusterName}-${name}-${rack.name}-sts`;
  const pods = spec.racks.map((rack) => `${setOf(rack)}-0`);
  const scene = await standInRing(cluster, context, pods);
  const { namespace, container } = scene;
  const startRack = (rack) => {
    const labels = {
      "cassandra.datastax.com/cluster": spec.clusterName,
      "cassandra.datastax.com/datacenter": name,
      "cassandra.datastax.com/rack": rack.name,
    };
    const set = { name: setOf(rack), replicas: 1, metadata: { labels }, podLabels: labels, container, ...sets };
    return startStatefulSet(api, namespace, set);
  };
  await Promise.all(spec.racks.map(startRack));
  return Object.assign(scene, {
    pods,
    // The generated CRD takes `config` for bytes, and refuses the sample's.
    start: () => api.create({ ...sample, metadata: { namespace, name }, spec: { ...spec, config: undefined } }),
    /** Applies one of upstream's samples, with only its namespace changed. */
    async applySample(file) {
      const [object] = upstreamObjects(`cass-operator/${file}`);
      (object.spec.taskDetails ?? object.spec).datacenter.namespace = namespace;
      return api.create({ ...object, metadata: { ...object.metadata, namespace } });
    },
  });
};
