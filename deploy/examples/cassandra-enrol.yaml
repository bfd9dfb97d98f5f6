# Enrols a plain Cassandra StatefulSet:
#   kubectl patch statefulset cassandra --patch-file deploy/examples/cassandra-enrol.yaml
metadata:
  labels:
    windlass.ops/pilot: nodetool
  annotations:
    # The Secret has the keys username and password. Leave it out if JMX asks for none.
    windlass.ops/driver: |
      credentialsSecret: cassandra-jmx
