# An enrolled StatefulSet, and the Task that is run each time it has grown.
apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: tidy-up
spec:
  suspend: true
  statefulSet: { name: db }
  jobs:
    - { name: tidy, command: exec, args: { argv: [rm, -f, /data/stale] } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels:
    windlass.ops/pilot: exec
  annotations:
    windlass.ops/max-unavailable: "1"
    windlass.ops/after-scale-up: tidy-up
    windlass.ops/driver: |
      argv: [test, -d, /data]
      interval: 10s
spec:
  replicas: 2
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      containers:
        - name: db
          image: lab/busybox:1 # The lab's own image. Put your database here.
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, emptyDir: {} }
