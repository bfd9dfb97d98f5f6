# The scopes are explained in templates/rbac.yaml. After a change, run `npm run manifests`.
served:
  # patch: the finalizer.
  - {apiGroups: [windlass.ops], resources: [ownerships], verbs: [get, list, watch, patch]}
  - {apiGroups: [windlass.ops], resources: [ownerships/status], verbs: [patch]}
  # Owners are read, and dependents deleted, as the Ownership's ServiceAccount.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
  # Whether an Ownership goes because its namespace does.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # Witnesses of an orphaning delete.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
