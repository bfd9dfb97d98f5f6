apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: cassandra-maintenance
spec:
  statefulSet: { name: cassandra }
  jobs:
    - { name: flush, command: flush }
    - { name: repair, command: repair, args: { keyspace_name: shop } }
    - { name: bounce, command: restart }
