# When the ConfigMap dc1 goes, so do a ConfigMap in another namespace and the Secrets labelled dc=dc1.
# If dc1 never comes to exist, they go with the ConfigMap ring. The account is in ownership-rbac.yaml.
apiVersion: windlass.ops/v1alpha1
kind: Ownership
metadata:
  name: dc1
  namespace: default
spec:
  serviceAccountName: cleaner
  owner: { apiVersion: v1, kind: ConfigMap, name: dc1 }
  fallbackOwner: { apiVersion: v1, kind: ConfigMap, name: ring }
  dependents:
    - { apiVersion: v1, kind: ConfigMap, namespace: other, name: dc1-config }
    - { apiVersion: v1, kind: Secret, selector: { matchLabels: { dc: dc1 } } }
  gracePeriod: 30s
  maxDeletions: 100
