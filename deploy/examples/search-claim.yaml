# Deletes the volume claim of search-2 once that member has retired, and its Pilot is gone.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: claim-collector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: claim-collector
rules:
  - { apiGroups: [windlass.ops], resources: [pilots], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, delete] }
  # To see that no workload uses the claim.
  - { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: claim-collector
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: claim-collector }
subjects:
  - { kind: ServiceAccount, name: claim-collector }
---
apiVersion: windlass.ops/v1alpha1
kind: Ownership
metadata:
  name: search-2-claim
spec:
  serviceAccountName: claim-collector
  owner: { apiVersion: windlass.ops/v1alpha1, kind: Pilot, name: search-2 }
  dependents:
    - { apiVersion: v1, kind: PersistentVolumeClaim, name: data-search-2 }
  allowKinds: [PersistentVolumeClaim]
  gracePeriod: 5s
