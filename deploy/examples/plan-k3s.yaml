# Follows the stable channel of k3s: the servers first, then one agent, then the rest after an hour or an approval.
apiVersion: windlass.ops/v1alpha1
kind: Plan
metadata:
  name: servers
  namespace: system-upgrade
spec:
  channel: https://update.k3s.io/v1-release/channels/stable
  nodeSelector:
    matchLabels: { node.kubernetes.io/instance-type: k3s }
    matchExpressions: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
  concurrency: 1
  cordon: true
  prePull: true
  upgrade:
    image: rancher/k3s-upgrade
---
apiVersion: windlass.ops/v1alpha1
kind: Plan
metadata:
  name: agents
  namespace: system-upgrade
spec:
  channel: https://update.k3s.io/v1-release/channels/stable
  nodeSelector:
    matchLabels: { node.kubernetes.io/instance-type: k3s }
    matchExpressions: [{ key: node-role.kubernetes.io/control-plane, operator: DoesNotExist }]
  after: [servers]
  concurrency: 2
  canary: { nodes: 1, wait: 1h }
  drain: {}
  prePull: true
  skipUpToDate: true
  upgrade:
    image: rancher/k3s-upgrade
