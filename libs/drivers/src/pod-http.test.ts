import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import * as Effect from "effect/Effect";
import { expect, it } from "vitest";
import { managementApi, MAX_KEYSPACES } from "./cassandra/management-api.ts";
import { callPod } from "./pod-http.ts";

const pod = { metadata: {}, status: { podIP: "127.0.0.1" } };

const serve = async ({ onTestFinished }, answer) => {
  const server = createServer((request, response) => void text(request).then((body) => response.end(answer(body))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
};

it.for([
  ["GET", {}],
  ["DELETE", {}],
  ["POST", {}],
  ["DELETE", { "transfer-encoding": "chunked" }],
])("sends the body of a %s with the headers %j", async ([method, headers], context) => {
  const port = await serve(context, (body) => body);
  const reply = await Effect.runPromise(callPod(pod, { port, method, headers, body: "größe", tailBytes: 100 }));
  expect(reply).toEqual({ status: 200, body: "größe", truncated: false });
});

it("asks about no keyspace of a node that has too many", async (context) => {
  let requests = 0;
  const names = Array.from({ length: MAX_KEYSPACES + 1 }, (_, index) => `k${index}`);
  const port = await serve(context, () => ++requests && JSON.stringify(names));
  const { message } = await Effect.runPromise(Effect.flip(managementApi(undefined, pod, { port }).replication));
  expect([message, requests]).toEqual(["the node has more than 10000 keyspaces", 1]);
});
