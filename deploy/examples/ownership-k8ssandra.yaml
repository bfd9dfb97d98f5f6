# A K8ssandraCluster in this cluster, with its datacenter dc1 in the cluster that the Secret east leads to.
# The datacenter's ConfigMaps are made before it is. Should it never appear, they go with the K8ssandraCluster.
apiVersion: windlass.ops/v1alpha1
kind: Ownership
metadata:
  name: demo-dc1
  namespace: k8ssandra
spec:
  serviceAccountName: cleaner
  owner:
    apiVersion: cassandra.datastax.com/v1beta1
    kind: CassandraDatacenter
    name: dc1
    cluster: { secretName: east }
  fallbackOwner: { apiVersion: k8ssandra.io/v1alpha1, kind: K8ssandraCluster, name: demo }
  dependents:
    - apiVersion: v1
      kind: ConfigMap
      selector:
        matchLabels: { k8ssandra.io/cluster-name: demo, k8ssandra.io/datacenter: dc1 }
      cluster: { secretName: east }
    # Each datacenter's Ownership names this one, so it goes with the last of them.
    - { apiVersion: v1, kind: ConfigMap, name: demo-medusa, cluster: { secretName: east } }
---
# The replicated Secrets go with the K8ssandraCluster. One that the user supplied has the orphan mark, and stays.
apiVersion: windlass.ops/v1alpha1
kind: Ownership
metadata:
  name: demo-secrets
  namespace: k8ssandra
spec:
  serviceAccountName: cleaner
  owner: { apiVersion: k8ssandra.io/v1alpha1, kind: K8ssandraCluster, name: demo }
  dependents:
    - apiVersion: v1
      kind: Secret
      selector:
        matchLabels: { k8ssandra.io/cluster-name: demo, k8ssandra.io/cluster-namespace: k8ssandra }
      cluster: { secretName: east }
