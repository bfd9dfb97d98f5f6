import { hash } from "node:crypto";
import { CASSANDRA_VERSION, cassandraImage, startCassandra } from "@windlass/lab/cassandra-cluster";
import { cql } from "@windlass/lab/cql";
import { startDownWatcher } from "@windlass/lab/down-watcher";
import { waitFor } from "@windlass/lab/wait-for";
import { beforeAll, expect, it } from "vitest";
import { job } from "../cassandra/datacenter.ts";
import { pilotRef, pilotsOf } from "../pilot/support.ts";
import { describeOnRealNodes, useCluster } from "../support/cluster.ts";
import { podRef } from "../support/objects.ts";
import { createTask } from "../support/tasks.ts";
import { applyExample, ended, enrol, eventually, keepReading, namespace } from "./support.ts";

const LOGIN = { username: "jmx-operator", password: "s3cret-$(of)'jmx" };
const valueOf = (id) => Array.from({ length: 12 }, (_, part) => hash("sha512", `${id}/${part}`, "base64url")).join("");
const ROWS = new Map(Array.from({ length: 3000 }, (_, id) => [`row-${id}`, valueOf(id)]));
const replicate = (factor) => `shop WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': ${factor}}`;

describeOnRealNodes("Apache Cassandra through nodetool", () => {
  const cluster = useCluster({ kind: "real", nodes: 1, audit: true, services: ["task", "pilot-sync"] });
  let ring;
  const run = async (jobs, more) =>
    ended(cluster.api, await createTask(cluster.api, namespace, { statefulSet: { name: "cassandra" }, jobs, ...more }));

  beforeAll(async () => {
    const { lab, api } = cluster;
    await lab.loadImage(await cassandraImage());
    await api.create({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace, name: "cassandra-jmx" },
      stringData: LOGIN,
    });
    ring = await startCassandra(lab, { namespace, name: "cassandra", replicas: 3, jmxSecret: "cassandra-jmx" });
    const [port] = ring.ports;
    const peersAt = async (each) => (await cql(each, "SELECT data_center FROM system.peers_v2", "ONE")).length;
    await waitFor("the ring to form", async () =>
      (await Promise.all(ring.ports.map(peersAt))).every((count) => count === 2),
    );
    await cql(port, `CREATE KEYSPACE ${replicate(3)}`);
    await cql(port, "CREATE TABLE shop.orders (id text PRIMARY KEY, value text)");
    await waitFor("every node to have the table", () => cql(port, "SELECT id FROM shop.orders", "ALL"));
    const inserts = [...ROWS].map(([id, value]) => `INSERT INTO shop.orders (id, value) VALUES ('${id}', '${value}');`);
    while (inserts.length > 0)
      await cql(port, `BEGIN UNLOGGED BATCH ${inserts.splice(0, 40).join("")} APPLY BATCH`, "ALL");
    await enrol(lab, "cassandra", "cassandra-enrol");
  });

  it("records each member's id, version and load", async () => {
    for (const [ordinal, port] of ring.ports.entries()) {
      const pilot = pilotRef(namespace, `cassandra-${ordinal}`);
      const { status } = await eventually(cluster.api, pilot, (seen) => seen.status?.health === "Healthy");
      const [[memberId]] = await cql(port, "SELECT CAST(host_id AS text) FROM system.local", "ONE");
      expect(status).toMatchObject({ reason: "UpNormal", version: CASSANDRA_VERSION, memberId });
      expect(status.data.bytes).toBeGreaterThan(0);
    }
  });

  it("flushes, repairs, restarts and cleans up while quorum reads go on", async () => {
    const watcher = await startDownWatcher(cluster.api, { namespace, labelSelector: "app=cassandra" });
    const reader = keepReading(ring.ports, async (port, round) => {
      const id = `row-${round % ROWS.size}`;
      expect(await cql(port, `SELECT value FROM shop.orders WHERE id = '${id}'`)).toEqual([[ROWS.get(id)]]);
    });
    const status = await ended(cluster.api, await applyExample(cluster.api, "cassandra-maintenance"));
    const cleanup = await run([job("cleanup", { keyspace_name: "shop", jobs: 1, pod_name: "cassandra-0" })]);
    const { rounds, failures } = await reader.stop();
    expect([status, cleanup]).toMatchObject([{ phase: "Succeeded", succeeded: 3 }, { phase: "Succeeded" }]);
    expect(failures).toEqual([]);
    expect(rounds).toBeGreaterThan(3);
    expect(watcher.stop().mostDown).toBe(1);
  });

  it("runs the other commands with their options, and shows nodetool's words on a failure", async () => {
    const scope = { pod_name: "cassandra-1", keyspace_name: "shop", tables: ["orders"] };
    const status = await run(
      [
        job("garbagecollect", { ...scope, granularity: "CELL", jobs: 1 }),
        job("scrub", { ...scope, no_snapshot: true, no_validate: true, skip_corrupted: true }),
        job("compact", { ...scope, start_token: "-100", end_token: "100" }),
        job("upgradesstables", scope),
        job("tsreload", scope),
        job("rebuild", { ...scope, source_datacenter: "nowhere" }),
      ],
      { retries: 0 },
    );
    expect(status.jobs.map(({ phase }) => phase)).toEqual([...Array(5).fill("Succeeded"), "Failed"]);
    expect(status.jobs[5].podStatuses["cassandra-1"].output).toContain("nowhere");
  });

  it("refuses to scale below the replication factor", async () => {
    expect(await run([job("scaledown", { replicas: 2 })])).toMatchObject({
      phase: "Failed",
      message: expect.stringContaining("keyspace shop has replication factor 3"),
    });
  });

  it("scales down although the leaving pod is killed while it streams, and every row is there", async () => {
    const { lab, api } = cluster;
    // After this cleanup, the two that stay each lack a third of the rows.
    await cql(ring.ports[0], `ALTER KEYSPACE ${replicate(2)}`);
    expect((await run([job("cleanup", { keyspace_name: "shop" })], { maxConcurrentPods: 3 })).phase).toBe("Succeeded");
    // The limit lasts as long as the process, so it holds back the first attempt only.
    const throttle = 'nodetool -u "$JMX_USERNAME" -pwf /tmp/jmx.password setstreamthroughput 1';
    await lab.kubectl("exec", "cassandra-2", "--", "sh", "-c", throttle);
    const task = await applyExample(api, "cassandra-scaledown");
    const log = () => lab.kubectl("logs", "cassandra-2", "--tail=200");
    await expect.poll(log, { interval: 500 }).toMatch(/Executing streaming plan for Unbootstrap/);
    const killed = await api.get(podRef(namespace, "cassandra-2"));
    await api.delete(killed, { gracePeriodSeconds: 1 });

    expect(await ended(api, task)).toMatchObject({ phase: "Succeeded", succeeded: 1 });
    const { decommission } = (await api.get(pilotRef(namespace, "cassandra-2"))).status;
    expect(decommission.phase).toBe("Complete");
    expect(decommission.completedOn).not.toBe(killed.metadata.uid);
    await ring.ready(2);
    for (const port of ring.ports.slice(0, 2)) {
      const rows = await cql(port, "SELECT id, value FROM shop.orders", "ONE");
      expect(rows.filter(([id, value]) => ROWS.get(id) === value)).toHaveLength(ROWS.size);
    }
  });

  it("has shown the JMX login nowhere", async () => {
    const { api, lab, events, services } = cluster;
    const everything = JSON.stringify([
      await api.list("/apis/windlass.ops/v1alpha1/tasks"),
      await pilotsOf(api, namespace),
      await api.list("/api/v1/events"),
      await lab.requests(),
      events,
      Object.values(services).map(({ lines }) => lines),
    ]);
    expect(everything).toContain("decommission-complete");
    expect(everything).not.toMatch(/s3cret|jmx-operator/);
  });
});
