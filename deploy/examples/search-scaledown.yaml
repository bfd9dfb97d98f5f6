apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: search-scaledown
spec:
  statefulSet: { name: search }
  jobs:
    - { name: shrink, command: scaledown, args: { replicas: 2 } }
