import { parseAllDocuments } from "yaml";
import type { Credentials } from "./kubeconfig.ts";
import { listObjects, type Selectors, type Watch, type WatchEvent, watchObjects } from "./list-watch.ts";
import type { Condition, KubeObject, Manifest } from "./objects.ts";
import { ApiError, createTransport, hasStatus, type Transport } from "./transport.ts";
import { waitFor } from "./wait-for.ts";

/** A path such as `/api/v1/namespaces/default/pods/db-0`, or an object that says which one it is. */
export type Target = string | Manifest | KubeObject;

/** A small Kubernetes client that shares no code with the product. A refusal is an `ApiError` with its HTTP status. */
export interface Api {
  get<T = KubeObject>(target: Target): Promise<T>;
  /** Like `get`, but gives undefined for 404. */
  find<T = KubeObject>(target: Target): Promise<T | undefined>;
  list<T extends KubeObject = KubeObject>(path: string, selectors?: Selectors): Promise<T[]>;
  create<T = KubeObject>(object: Manifest): Promise<T>;
  /** Server-side apply, in order, of objects or YAML documents. A CRD is ready for use when this resolves. */
  apply(objects: string | Manifest | readonly Manifest[]): Promise<KubeObject[]>;
  /** A JSON merge patch. */
  patch<T = KubeObject>(target: Target, patch: object): Promise<T>;
  /** `options` are Kubernetes' DeleteOptions. */
  delete(target: Target, options?: object): Promise<void>;
  /** Resolves once what exists has been reported as ADDED. Survives a restart of the API server. */
  watch<T extends KubeObject = KubeObject>(
    path: string,
    onEvent: (event: WatchEvent<T>) => void,
    selectors?: Selectors,
  ): Promise<Watch>;
  request: Transport["request"];
  close(): void;
}

interface Resource {
  name: string;
  kind: string;
  namespaced: boolean;
}

function parseManifests(yaml: string): Manifest[] {
  return parseAllDocuments(yaml, { merge: true }).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return (document.toJS() as Manifest | null) ?? [];
  });
}

export function createApi(credentials: Credentials, userAgent = "windlass-lab"): Api {
  const transport = createTransport(credentials, userAgent);
  const { request } = transport;
  const resources = new Map<string, Resource>();

  async function collectionOf({ apiVersion, kind, metadata }: Manifest | KubeObject): Promise<string> {
    const base = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
    if (!resources.has(`${base}/${kind}`)) {
      for (const each of (await request<{ resources: Resource[] }>("GET", base)).resources) {
        if (!each.name.includes("/")) resources.set(`${base}/${each.kind}`, each);
      }
    }
    const resource = resources.get(`${base}/${kind}`);
    if (!resource) throw new ApiError(404, `The API server has no kind ${kind} in ${apiVersion}.`);
    return `${base}${resource.namespaced ? `/namespaces/${metadata.namespace ?? "default"}` : ""}/${resource.name}`;
  }

  async function pathOf(target: Target): Promise<string> {
    if (typeof target === "string") return target;
    if (!target.metadata.name) throw new Error(`This ${target.kind} has no name.`);
    return `${await collectionOf(target)}/${target.metadata.name}`;
  }

  function served(crd: Manifest): Promise<boolean> {
    type Spec = { group: string; names: { kind: string }; versions: { name: string; served: boolean }[] };
    const { group, names, versions } = crd.spec as Spec;
    return waitFor(`${crd.metadata.name} to be served`, async () => {
      const { status } = await request<{ status: { conditions?: Condition[] } }>("GET", await pathOf(crd));
      for (const { name } of versions.filter((version) => version.served)) {
        await collectionOf({ apiVersion: `${group}/${name}`, kind: names.kind, metadata: {} });
      }
      return status.conditions?.some((condition) => condition.type === "Established" && condition.status === "True");
    });
  }

  const get = async <T>(target: Target) => request<T>("GET", await pathOf(target));

  return {
    get,
    find: <T>(target: Target) =>
      get<T>(target).catch((error: unknown) => {
        if (hasStatus(error, 404)) return undefined;
        throw error;
      }),
    list: async <T extends KubeObject>(path: string, selectors?: Selectors) =>
      (await listObjects<T>(transport, path, selectors)).items,
    create: async (object) => request("POST", await collectionOf(object), { body: object }),
    async apply(objects) {
      const applied: KubeObject[] = [];
      const options = { contentType: "application/apply-patch+yaml", query: { fieldManager: "lab", force: "true" } };
      for (const object of typeof objects === "string" ? parseManifests(objects) : [objects].flat()) {
        applied.push(await request("PATCH", await pathOf(object), { ...options, body: object }));
        if (object.kind === "CustomResourceDefinition") await served(object);
      }
      return applied;
    },
    patch: async (target, body) =>
      request("PATCH", await pathOf(target), { body, contentType: "application/merge-patch+json" }),
    async delete(target, body) {
      await request("DELETE", await pathOf(target), { body });
    },
    watch: (path, onEvent, selectors) => watchObjects(transport, path, onEvent, selectors),
    request,
    close: transport.close,
  };
}
