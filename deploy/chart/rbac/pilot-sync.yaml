# The scopes are explained in templates/rbac.yaml. After a change, run `npm run manifests`.
served:
  - {apiGroups: [windlass.ops], resources: [pilots], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [windlass.ops], resources: [pilots/status], verbs: [patch]}
  # The holders of permits.
  - {apiGroups: [windlass.ops], resources: [tasks, plans], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # Health checks that run a command.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  # A database's certificates and login, from the workload's own namespace.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
own:
  # The ledger of permits. RBAC cannot limit create to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [windlass-permits], verbs: [get, list, watch, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
