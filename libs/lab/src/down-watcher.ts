import type { Api } from "./api.ts";
import type { WatchEvent } from "./list-watch.ts";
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
  /** A line for each change of a member, with its time. It tells a pod that was removed from one that failed its probe. */
  readonly history: readonly string[];
  stop(): DownReport;
}

function stateOf({ type, object }: WatchEvent<Pod>): string {
  if (type === "DELETED") return "missing";
  if (object.metadata.deletionTimestamp) return "terminating";
  return isReady(object) ? "up" : "not ready";
}

/** Watches a workload from outside. A member is down while its pod is missing, terminating or not ready. */
export async function startDownWatcher(api: Pick<Api, "watch">, watched: Watched): Promise<DownWatcher> {
  const { namespace, labelSelector } = watched;
  const states = new Map<string, string>();
  const history: string[] = [];
  const everDown = new Set<string>();
  let members: readonly string[] = [];
  let worst: string[] = [];
  const down = () => members.filter((name) => states.get(name) !== "up");

  function record(): void {
    const now = down();
    for (const name of now) everDown.add(name);
    if (now.length > worst.length) worst = now;
  }

  const watch = await api.watch<Pod>(
    `/api/v1/namespaces/${namespace}/pods`,
    (event) => {
      const [name, state] = [event.object.metadata.name, stateOf(event)];
      if (states.get(name) !== state) history.push(`${new Date().toISOString()} ${name} is ${state}`);
      states.set(name, state);
      record();
    },
    { labelSelector },
  );
  members = watched.members ?? [...states.keys()];
  if (members.length === 0) {
    watch.stop();
    throw new Error(`No pod in ${namespace} matches ${labelSelector}, so there is nothing to watch.`);
  }
  record();

  return {
    history,
    get down() {
      return down();
    },
    stop() {
      watch.stop();
      return { mostDown: worst.length, worst, everDown: [...everDown] };
    },
  };
}
