import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startDownWatcher } from "@windlass/lab/down-watcher";
import { startEtcdCluster } from "@windlass/lab/etcd-cluster";
import { type Lab, startLab } from "@windlass/lab/lab";
import { isReady, type Pod } from "@windlass/lab/objects";
import { whyNoRealNodes } from "@windlass/lab/real-node-support";
import { waitFor } from "@windlass/lab/wait-for";
import { startWriter } from "@windlass/lab/writer";
import { afterAll, beforeAll, describe, it } from "vitest";

const reason = whyNoRealNodes();

describe.skipIf(reason)(`real nodes${reason ? ` (skipped: ${reason})` : ""}`, () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await startLab({ kind: "real", nodes: 3 });
  });
  afterAll(() => lab?.stop());

  async function runPod(name: string, container: object, spec: object = {}): Promise<Pod> {
    const containers = [{ name: "main", image: "lab/busybox:1", ...container }];
    const created = await lab.api.create<Pod>({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name },
      spec: { restartPolicy: "Never", containers, ...spec },
    });
    return waitFor(`${name} to run`, async () => {
      const pod = await lab.api.get<Pod>(created);
      return (isReady(pod) || pod.status.phase === "Succeeded") && pod;
    });
  }

  it.concurrent("lets a spawned program reach a pod and the API server", async ({ expect }) => {
    const pod = await runPod("web", {
      command: ["sh", "-c", "echo hello >/tmp/index.html; exec httpd -f -h /tmp"],
      readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 1 },
    });
    const fetchPage = `console.log(await (await fetch("http://${pod.status.podIP}/")).text())`;
    expect(await text(lab.spawn(process.execPath, ["-e", fetchPage]).stdout)).toContain("hello");
    expect(await text(lab.spawn("kubectl", ["get", "pod/web", "-o", "name"]).stdout)).toBe("pod/web\n");
  });

  it.concurrent("gives the spawned program itself, not a wrapper", async ({ expect }) => {
    const child = lab.spawn("sh", ["-c", "trap 'exit 7' TERM; echo $$; sleep 600 & wait"]);
    expect(Number(await once(child.stdout, "data"))).toBe(child.pid);
    child.kill("SIGTERM");
    expect(await once(child, "close")).toEqual([7, null]);
  });

  it.concurrent("keeps what a pod writes to its node's root off the machine and the other nodes", async ({
    expect,
  }) => {
    const file = `/etc/lab-test-${process.pid}`;
    await runPod(
      "upgrade",
      {
        command: ["sh", "-c", `echo v2 >/host${file}`],
        securityContext: { privileged: true },
        volumeMounts: [{ name: "host", mountPath: "/host" }],
      },
      { nodeName: "node2", hostPID: true, volumes: [{ name: "host", hostPath: { path: "/" } }] },
    );
    await expect.poll(() => lab.runOnNode("node2", "cat", file)).toBe("v2\n");
    await expect(lab.runOnNode("node1", "cat", file)).rejects.toThrow("No such file");
    expect(existsSync(file)).toBe(false);
  });

  it.concurrent("runs an image made of a dynamically linked program and a folder, whose pod reaches NATS", async ({
    expect,
  }) => {
    const folder = join(lab.folder, "app");
    await mkdir(folder);
    const address = new URL(lab.natsUrlForPods).host.replace(":", "/");
    await writeFile(join(folder, "main.sh"), `read -r greeting _ </dev/tcp/${address}; echo "$greeting $UID $WORD"`);
    await lab.loadImage({
      name: "lab/custom:1",
      programs: ["bash"],
      files: { "/app": folder },
      shell: false,
      entrypoint: ["bash", "/app/main.sh"],
      env: { WORD: "set" },
      user: "65534",
    });
    await runPod("custom", { image: "lab/custom:1" });
    await expect.poll(() => lab.kubectl("logs", "custom")).toBe("INFO 65534 set\n");
  });

  it("keeps etcd's data and members through a defragmentation, a drain and the loss of every pod", async ({
    expect,
  }) => {
    const etcd = await startEtcdCluster(lab, { labels: { team: "storage" } });
    const etcdctl = (pod: string, ...args: string[]) => lab.kubectl("exec", pod, "--", "etcdctl", ...args);
    const members = await etcdctl("etcd-0", "member", "list");
    const writer = await startWriter(etcd.endpoints);
    const watcher = await startDownWatcher(lab.api, etcd);

    expect(await etcdctl("etcd-1", "defrag")).toContain("Finished defragmenting");
    await lab.kubectl("drain", "node1", "--pod-selector", "team=storage");
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: "etcd-1" } };
    await expect(
      lab.api.request("POST", "/api/v1/namespaces/default/pods/etcd-1/eviction", { body: eviction }),
    ).rejects.toMatchObject({ status: 429 });
    const whileDrained = writer.acknowledged;
    await expect.poll(() => writer.acknowledged).toBeGreaterThan(whileDrained + 10);
    await lab.kubectl("uncordon", "node1");
    await expect.poll(() => watcher.down).toEqual([]);
    expect(watcher.stop()).toEqual({ mostDown: 1, worst: ["etcd-0"], everDown: ["etcd-0"] });

    const second = await startDownWatcher(lab.api, etcd);
    await lab.api.delete("/api/v1/namespaces/default/pods?labelSelector=app=etcd", { gracePeriodSeconds: 1 });
    await etcd.ready();
    expect(second.stop().mostDown).toBe(3);
    const report = await writer.stop();
    expect(report.lost).toBe(0);
    expect(report.longestGapMs).toBeGreaterThan(500);
    expect(await etcdctl("etcd-0", "member", "list")).toBe(members);
  });
});
