// For each pod: submit the job, ask until it is complete, and write one small status.
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { atOnce } from "../at-once.ts";
import { serve } from "./serve.ts";

const call = (pod, method: string, path: string): Promise<string> =>
  new Promise((resolve, reject) => {
    const options = { host: pod.status.podIP, port: pod.spec.containers[0].ports[0].containerPort, method, path };
    request(options, (reply) => resolve(text(reply)))
      .on("error", reject)
      .end();
  });

await serve((api, { tasks }) =>
  atOnce(64, tasks, async ({ metadata: { namespace, name }, spec }) => {
    const labelSelector = `cassandra.datastax.com/datacenter=${spec.datacenter.name}`;
    const pods = await api.list(`/api/v1/namespaces/${namespace}/pods`, { labelSelector });
    for (const [index, pod] of pods.entries()) {
      const id = await call(pod, "POST", "/api/v1/ops/keyspace/cleanup");
      while (JSON.parse(await call(pod, "GET", `/api/v0/ops/executor/job?job_id=${id}`)).status !== "COMPLETED");
      const completionTime = index === pods.length - 1 ? new Date().toISOString() : undefined;
      const status = { succeeded: index + 1, completionTime };
      await api.patch(`/apis/windlass.ops/v1alpha1/namespaces/${namespace}/tasks/${name}/status`, { status });
    }
  }),
);
