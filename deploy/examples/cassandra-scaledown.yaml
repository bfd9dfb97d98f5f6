apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: cassandra-scaledown
spec:
  statefulSet: { name: cassandra }
  jobs:
    - { name: shrink, command: scaledown, args: { replicas: 2 } }
