# For a datacenter that cass-operator runs. It needs no enrolment.
apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: cleanup-and-bounce
spec:
  datacenter: { name: dc1 }
  maxConcurrentPods: 2
  jobs:
    - { name: cleanup, command: cleanup, args: { keyspace_name: shop, jobs: 2 } }
    - { name: bounce, command: restart, args: { fast: true } }
