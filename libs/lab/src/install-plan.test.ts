import { expect, it } from "vitest";
import { planInstall } from "./install-plan.ts";

const debian = { root: true, apt: true, micromamba: true };

it("installs a package once for all its programs, and machine-wide only where it must", () => {
  expect(planInstall(["kube-apiserver", "kubelet", "nats-server", "runc"], debian)).toEqual([
    { method: "conda", package: "kubernetes-server=1.34", programs: ["kube-apiserver", "kubelet"] },
    { method: "unpack", package: "nats-server", programs: ["nats-server"] },
    { method: "apt", package: "runc", programs: ["runc"] },
  ]);
});

it("needs no root for the control plane", () => {
  const plan = planInstall(["etcd", "nats-server", "openssl"], { ...debian, root: false });
  expect(plan.map(({ method }) => method)).toEqual(["unpack", "unpack", "conda"]);
});

it("turns to conda-forge where there is no apt", () => {
  expect(planInstall(["etcd", "etcdctl"], { ...debian, apt: false })).toEqual([
    { method: "conda", package: "etcd", programs: ["etcd", "etcdctl"] },
  ]);
});

it("names every program that it cannot install, with how to get it", () => {
  const plan = () => planInstall(["kubectl", "nats-server"], { root: false, apt: false, micromamba: false });
  expect(plan).toThrow(/kubectl: put micromamba on PATH.*\n.*nats-server: install the Debian package nats-server/);
});
