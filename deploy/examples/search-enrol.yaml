# Enrols an Elasticsearch or OpenSearch StatefulSet:
#   kubectl patch statefulset search --patch-file deploy/examples/search-enrol.yaml
metadata:
  labels:
    windlass.ops/pilot: elasticsearch
  annotations:
    # For a secured cluster, add tlsSecret and credentialsSecret.
    windlass.ops/driver: |
      port: 9200
