apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: snapshot-and-bounce
spec:
  statefulSet: { name: db }
  podTimeout: 10m
  jobs:
    - name: snapshot
      command: exec
      idempotent: true
      args:
        argv: [sh, -c, "tar cf /tmp/snapshot.tar /data && echo saved"]
    - name: bounce
      command: restart
