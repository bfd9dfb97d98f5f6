import type { Api } from "./api.ts";
import { isReady, type Pod } from "./objects.ts";

export interface Watched {
  namespace: string;
  labelSelector: string;
  /** The names of the pods that should be up. Default: those that match when the watch starts. */
  members?: readonly string[];
}

export interface DownReport {
  /** The most members that were down at once. */
  mostDown: number;
  /** Who was down when that was first reached. */
  worst: string[];
  /** Every member that was ever down, in the order in which each first went. */
  everDown: string[];
}

export interface DownWatcher {
  /** Who is down now. */
  readonly down: string[];
  stop(): DownReport;
}

/** Watches a workload from outside. A member is down while its pod is missing, terminating or not ready. */
export async function startDownWatcher(api: Pick<Api, "watch">, watched: Watched): Promise<DownWatcher> {
  const { namespace, labelSelector } = watched;
  const up = new Map<string, boolean>();
  const everDown = new Set<string>();
  let members: readonly string[] = [];
  let worst: string[] = [];
  const down = () => members.filter((name) => !up.get(name));

  function record(): void {
    const now = down();
    for (const name of now) everDown.add(name);
    if (now.length > worst.length) worst = now;
  }

  const watch = await api.watch<Pod>(
    `/api/v1/namespaces/${namespace}/pods`,
    ({ type, object }) => {
      up.set(object.metadata.name, type !== "DELETED" && !object.metadata.deletionTimestamp && isReady(object));
      record();
    },
    { labelSelector },
  );
  members = watched.members ?? [...up.keys()];
  if (members.length === 0) {
    watch.stop();
    throw new Error(`No pod in ${namespace} matches ${labelSelector}, so there is nothing to watch.`);
  }
  record();

  return {
    get down() {
      return down();
    },
    stop() {
      watch.stop();
      return { mostDown: worst.length, worst, everDown: [...everDown] };
    },
  };
}
