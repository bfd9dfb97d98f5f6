import { randomUUID } from "node:crypto";
import type { Condition, Manifest } from "./objects.ts";

export function readyCondition(ready: boolean): Condition & { lastHeartbeatTime: string } {
  const now = new Date().toISOString();
  const [status, reason] = ready ? ["True", "KubeletReady"] : ["False", "KubeletNotReady"];
  return { type: "Ready", status, reason, lastTransitionTime: now, lastHeartbeatTime: now };
}

/** It has no address, so the API server refuses `exec` and `logs` without dialling anything. */
export function simulatedNode(name: string, kubeletVersion: string, labels: Record<string, string>): Manifest {
  const capacity = { cpu: "64", memory: "256Gi", "ephemeral-storage": "1Ti", pods: "10000" };
  const platform = { "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", ...labels };
  const { "kubernetes.io/os": operatingSystem, "kubernetes.io/arch": architecture } = platform;
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels: { "kubernetes.io/hostname": name, ...platform } },
    status: {
      capacity,
      allocatable: capacity,
      conditions: [readyCondition(true)],
      nodeInfo: { bootID: randomUUID(), kubeletVersion, operatingSystem, architecture },
    },
  };
}
