# The scopes are explained in templates/rbac.yaml. After a change, run `npm run manifests`.
served:
  # patch: the finalizer.
  - {apiGroups: [windlass.ops], resources: [ownerships], verbs: [get, list, watch, patch]}
  - {apiGroups: [windlass.ops], resources: [ownerships/status], verbs: [patch]}
  # Owners are read, and dependents deleted, as the Ownership's ServiceAccount.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
  # Whether a workload that the account may not read uses a dependent.
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
  # Whether an Ownership goes because its namespace does.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # Witnesses of an orphaning delete.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
