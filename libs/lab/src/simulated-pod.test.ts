import { expect, it } from "vitest";
import { isReady, type Pod } from "./objects.ts";
import { type PodBehaviour, simulatedStatus } from "./simulated-pod.ts";

const container = (name: string) => ({ name, image: "any:1" });
const scheduled = { type: "PodScheduled", status: "True" };
const service: Pod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "pod" },
  spec: { restartPolicy: "Always", containers: [container("main")] },
  status: { conditions: [scheduled] },
};
const job: Pod = {
  ...service,
  metadata: { name: "pod", ownerReferences: [{ apiVersion: "batch/v1", kind: "Job", name: "job", uid: "1" }] },
  spec: { ...service.spec, restartPolicy: "Never", initContainers: [container("prepare"), container("drain")] },
};
const statusOf = (pod: Pod, behaviour: PodBehaviour, now = "2030-01-01T00:00:00Z") =>
  simulatedStatus(pod, { ...behaviour, ip: "127.0.0.2" }, now);

it.for<[string, Pod, PodBehaviour, string, boolean]>([
  ["a pod", service, {}, "Running", true],
  ["an unready pod", service, { unready: true }, "Running", false],
  ["a crashing pod", service, { exitCode: 1 }, "Running", false],
  ["a pod without its image", service, { waiting: "ImagePullBackOff" }, "Pending", false],
  ["a Job's pod", job, {}, "Succeeded", false],
  ["a held Job's pod", job, { hold: true }, "Running", true],
  ["a failing Job's pod", job, { exitCode: 2 }, "Failed", false],
  ["a held init container", job, { hold: true, initContainer: "prepare" }, "Pending", false],
  ["a failing init container", job, { exitCode: 2, initContainer: "drain" }, "Failed", false],
])("reports %s, and then has nothing more to write", ([, pod, behaviour, phase, ready]) => {
  const status = statusOf(pod, behaviour);
  expect([status.phase, isReady({ status })]).toEqual([phase, ready]);
  expect(status.conditions).toContainEqual(scheduled);
  expect(statusOf({ ...pod, status }, behaviour, "2031-01-01T00:00:00Z")).toEqual(status);
});

it("starts nothing after an init container that is held", () => {
  const { initContainerStatuses = [], containerStatuses = [] } = statusOf(job, {
    hold: true,
    initContainer: "prepare",
  });
  const states = [...initContainerStatuses, ...containerStatuses].flatMap(({ state }) => Object.keys(state));
  expect(states).toEqual(["running", "waiting", "waiting"]);
});
