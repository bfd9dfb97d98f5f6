# Restarts the pods of the StatefulSet db in turn, every Sunday at 03:00 in Berlin.
apiVersion: windlass.ops/v1alpha1
kind: Task
metadata:
  name: weekly-restart
spec:
  statefulSet: { name: db }
  schedule: { cron: "0 3 * * sun", timeZone: Europe/Berlin, historyLimit: 2 }
  jobs:
    - { name: bounce, command: restart }
