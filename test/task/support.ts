import { startStatefulSet } from "../support/objects.ts";
import { startPodServer } from "../support/pod-server.ts";
import { createTask, runTask } from "../support/tasks.ts";

export const podNames = (name, count) => Array.from({ length: count }, (_, index) => `${name}-${index}`);

/** A namespace with the StatefulSet `db` on simulated nodes, and a stand-in HTTP server for its pods. */
export const httpWorkload = async (cluster, { onTestFinished }, { sets = { db: {} }, spare = [] } = {}) => {
  const { api, lab } = cluster;
  const namespace = await cluster.namespace();
  const pods = Object.entries(sets).flatMap(([name, { replicas = 3 }]) => podNames(name, replicas));
  const server = await startPodServer(lab, namespace, [...pods, ...spare]);
  onTestFinished(server.close);
  const made = await Promise.all(
    Object.entries(sets).map(([name, options]) => startStatefulSet(api, namespace, { name, ...options })),
  );
  return {
    namespace,
    server,
    set: made[0],
    job: (name = "ping", { args, ...rest } = {}) => ({
      name,
      command: "http",
      args: { port: server.port, path: `/${name}`, ...args },
      ...rest,
    }),
    create: (spec, name) => createTask(api, namespace, spec, name),
    run: (spec, name) => runTask(api, namespace, spec, name),
    /** Leaves matching calls unanswered until the function that it gives is called. */
    hold(matches = () => true) {
      const [usual, held] = [server.answer, []];
      server.answer = (call, response) => (matches(call) ? held.push([call, response]) : usual(call, response));
      return () => {
        server.answer = usual;
        for (const [call, response] of held) usual(call, response);
      };
    },
  };
};
