import { startFaultProxy } from "@windlass/lab/fault-proxy";
import { waitFor } from "@windlass/lab/wait-for";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { useCluster } from "../support/cluster.ts";
import { condition, until, untilGone } from "../support/objects.ts";
import { COLLECTOR, grant, labelled, named, reasonOf, startScene } from "./scene.ts";

const cluster = useCluster({ nodes: 0, env: { WINDLASS_READ_TIMEOUT: "4s" } });
let proxy;
const start = () => cluster.start(COLLECTOR, { KUBECONFIG: proxy.kubeconfig });
const stop = (signal) => cluster.services[COLLECTOR].stop(signal);

beforeAll(async () => {
  proxy = await startFaultProxy(cluster.lab);
  await start();
});
afterAll(() => proxy?.stop());

const at = (method, namespace, rest) => (request) =>
  request.method === method && request.path === `/api/v1/namespaces/${namespace}/${rest}`;
const deletesIn = (namespace) =>
  proxy.requests.filter(
    ({ method, path }) => method === "DELETE" && path.startsWith(`/api/v1/namespaces/${namespace}/`),
  );
const catches = (rule, count = 1) => waitFor("the fault to be met", () => rule.caught.length >= count);

describe.concurrent("while the collector runs", () => {
  it.each([
    ["403", { type: "fail", status: 403 }, "Forbidden"],
    ["500", { type: "fail", status: 500 }, "ServerError"],
    ["a timeout", { type: "hold" }, "Unreachable"],
    ["a 404 in plain text", { type: "fail", status: 404, text: "404 page not found" }, "ServerError"],
    ["a 404 about nothing", { type: "fail", status: 404 }, "ServerError"],
    ["an empty 200", { type: "fail", status: 200, text: "{}" }, "ServerError"],
  ])("%s for the owner is unknown, and deletes nothing", async (_, fault, reason) => {
    const { api, namespace, pair, reaches, annotate } = await startScene(cluster);
    const { owner, dependent, link } = await pair();
    const rule = proxy.inject(at("GET", namespace, "configmaps/owner"), fault);
    await annotate(link, "note", "look again");
    await reaches(link, "Unknown", reason);
    await api.delete(owner);
    await catches(rule, rule.caught.length + 1);
    expect(condition(await api.get(link), "OwnerPresent").status).toBe("Unknown");
    expect(deletesIn(namespace)).toEqual([]);
    rule.lift();
    await untilGone(api, dependent);
  });

  it("a dependent that is given a new owner while its DELETE is on the way survives", async () => {
    const { api, namespace, make, pair, reaches, lives } = await startScene(cluster);
    const { owner, dependent, link } = await pair();
    const parent = await make("ConfigMap", "parent");
    const rule = proxy.inject(at("DELETE", namespace, "configmaps/dependent"), { type: "hold" });
    await api.delete(owner);
    await catches(rule);
    await api.patch(dependent, {
      metadata: { ownerReferences: [{ ...named("ConfigMap", "parent"), uid: parent.metadata.uid }] },
    });
    rule.lift();
    expect((await reaches(link, "Collected")).status).toMatchObject({ deleted: 0, kept: [{ reason: "OtherOwner" }] });
    const { uid, resourceVersion } = dependent.metadata;
    expect(JSON.parse(rule.caught[0].body).preconditions).toEqual({ uid, resourceVersion });
    expect(await waitFor("the answer", () => rule.caught[0].status)).toBe(409);
    expect(await lives(dependent)).toBe(true);
  });

  it("an old event and a stale view delete nothing that was recreated", async () => {
    const { api, namespace, make, pair, reaches, lives, eventsUpTo } = await startScene(cluster);
    const { owner, dependent, link } = await pair();
    // The pass has read the old dependent and learnt that the old owner is gone. Then both are made anew.
    const rule = proxy.inject(at("GET", namespace, "pods"), { type: "hold-reply" });
    await api.delete(owner);
    await catches(rule);
    await api.delete(dependent);
    const [successor, recreated] = await Promise.all([make("ConfigMap", "owner"), make("ConfigMap", "dependent")]);
    await eventsUpTo(link, "collecting");
    const old = cluster.events.find(({ data }) => data.object.uid === link.metadata.uid && data.event === "collecting");
    cluster.nats.publish(`windlass.events.ownership.${namespace}.link.collecting`, JSON.stringify(old));
    await cluster.nats.flush();
    rule.lift();
    expect((await reaches(link, "Bound")).status.owner.uid).toBe(successor.metadata.uid);
    expect(deletesIn(namespace)).toEqual([]);
    expect(await lives(recreated)).toBe(true);
  });

  it("a DELETE whose reply is lost is looked up, and counted once", async () => {
    const { api, namespace, pair, reaches } = await startScene(cluster);
    const { owner, link } = await pair();
    proxy.inject(at("DELETE", namespace, "configmaps/dependent"), { type: "lose-reply" });
    await api.delete(owner);
    expect((await reaches(link, "Collected")).status).toMatchObject({ total: 1, deleted: 1 });
    expect(deletesIn(namespace)).toHaveLength(1);
  });
});

describe("after a restart", () => {
  it("it decides as it would have: on a slow owner, a lost one, an orphaning, and a broken kind", async () => {
    const [slow, lost, orphaned, dropped, broken] = await Promise.all(
      Array.from({ length: 5 }, () => startScene(cluster)),
    );
    const { api } = cluster;
    const elsewhere = await cluster.namespace();
    await grant(api, slow.namespace, elsewhere);
    const far = await slow.make("ConfigMap", "far", { namespace: elsewhere });
    const slowly = await slow.pair({ dependents: [named("ConfigMap", "far", { namespace: elsewhere })] });
    const [gone, kept, letGo] = await Promise.all([lost.pair(), orphaned.pair(), dropped.pair()]);
    const secret = await broken.make("Secret", "one", { labels: { dc: "dc1" } });
    const partly = await broken.pair({
      dependents: [labelled("Secret", { dc: "dc1" }), named("ConfigMap", "dependent")],
    });
    await stop();

    await Promise.all([gone.owner, letGo.owner, partly.owner].map((owner) => api.delete(owner)));
    await api.delete(kept.owner, { propagationPolicy: "Orphan" });
    await api.delete(letGo.link, { propagationPolicy: "Orphan" });
    await untilGone(api, kept.owner);
    await until(api, letGo.link, ({ metadata }) => !metadata.finalizers.includes("orphan"));
    const delayed = proxy.inject(({ path }) => path.startsWith(`/api/v1/namespaces/${slow.namespace}/configmaps`), {
      type: "hold",
    });
    const failing = proxy.inject(({ path }) => path.endsWith("/secrets"), { type: "fail", status: 500 });
    await start();

    await untilGone(api, gone.dependent);
    await orphaned.reaches(kept.link, "Released", "Orphaned");
    await untilGone(api, letGo.link);
    expect([await orphaned.lives(kept.dependent), await dropped.lives(letGo.dependent)]).toEqual([true, true]);

    const held = await broken.reaches(partly.link, "Held", "ServerError");
    expect(held.status).toMatchObject({ deleted: 1, holds: [{ object: "Secret *", message: "injected 500" }] });
    failing.lift();
    await untilGone(api, secret);

    await slow.reaches(slowly.link, "Unknown", "Unreachable");
    delayed.lift();
    await slow.reaches(slowly.link, "Bound");
    expect(await api.get(far)).toEqual(far);
  });

  it("it finishes a collection of 1,000 that a crash cut short, with one DELETE for each", async () => {
    const { api, namespace, make, bind, reaches } = await startScene(cluster);
    const labels = { dc: "dc1" };
    const owner = await make("ConfigMap", "owner");
    for (let from = 0; from < 1000; from += 50) {
      await Promise.all(Array.from({ length: 50 }, (_, index) => make("Secret", `s-${from + index}`, { labels })));
    }
    const link = await bind({ maxDeletions: 1000, dependents: [labelled("Secret", labels)] });
    expect(reasonOf(link, "DependentsLinked")).toBe("AllLinked");
    expect(JSON.stringify(link.status).length).toBeLessThan(20_000);

    const rule = proxy.inject(({ method }) => method === "DELETE" && deletesIn(namespace).length > 300, {
      type: "hold-reply",
    });
    await api.delete(owner);
    await catches(rule, 32);
    await stop("SIGKILL");
    await waitFor("the last deletes to land", () => rule.caught.every(({ status }) => status));
    rule.lift();
    await start();
    expect((await reaches(link, "Collected")).status).toMatchObject({ total: 1000, deleted: 1000 });
    expect(await api.list(`/api/v1/namespaces/${namespace}/secrets`)).toEqual([]);
    expect(deletesIn(namespace)).toHaveLength(1000);
  });
});

describe("beside other failures", () => {
  it("two replicas share the links, and the survivor of a crash collects them all", async () => {
    const { api, make, bind, reaches } = await startScene(cluster);
    const first = cluster.services[COLLECTOR];
    await start();
    const names = Array.from({ length: 24 }, (_, index) => `part-${index}`);
    const [owner] = await Promise.all(["owner", ...names].map((name) => make("ConfigMap", name)));
    const links = await Promise.all(names.map((name) => bind({ dependents: [named("ConfigMap", name)] }, name)));
    await expect
      .poll(() => cluster.metric(COLLECTOR, "windlass_ownership_links", { phase: "Bound" }))
      .toBeGreaterThan(0);
    await first.stop("SIGKILL");
    await api.delete(owner);
    for (const link of links) expect((await reaches(link, "Collected")).status.deleted).toBe(1);
  });

  it("without NATS it collects and lets go of its finalizer, and its events catch up", async () => {
    const { api, pair, eventsUpTo } = await startScene(cluster);
    const { owner, dependent, link } = await pair();
    await cluster.lab.nats.stop();
    await api.delete(owner);
    await until(api, link, ({ metadata, status }) => status.phase === "Collected" && !metadata.finalizers);
    expect(await api.find(dependent)).toBeUndefined();
    await cluster.lab.nats.start();
    expect((await eventsUpTo(link, "collected")).map(({ event }) => event)).toEqual([
      "bound",
      "collecting",
      "dependents-deleted",
      "collected",
    ]);
  });
});

it("touched users' objects only as their ServiceAccounts, and watched only metadata", () => {
  const own = /\/(ownerships|leases|events)(\/|$)|^\/api\/v1\/namespaces\/[^/]+$/;
  const theirs = proxy.requests.filter(({ path }) => !own.test(path));
  expect(new Set(theirs.map(({ headers }) => headers["impersonate-user"]?.split(":").at(-1)))).toEqual(
    new Set(["cleaner"]),
  );
  const accepted = theirs.filter(({ isWatch }) => isWatch).map(({ headers }) => headers.accept.split(";")[1]);
  expect(new Set(accepted)).toEqual(new Set(["as=PartialObjectMetadata"]));
});
