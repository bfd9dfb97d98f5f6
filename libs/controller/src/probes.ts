import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import * as Effect from "effect/Effect";
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics";
import { sampleProcess } from "./metrics.ts";
import type { ReplicaState } from "./replica.ts";
import { SettingsError } from "./settings.ts";

/**
 * Serves `/healthz`, `/readyz` and `/metrics`, and gives the port. Readiness leaves NATS out: a replica without it
 * still finishes and records its work, and must not be taken for broken.
 */
export const serveProbes = Effect.fnUntraced(function* (replica: ReplicaState, port: number, host: string | undefined) {
  const run = Effect.runPromiseWith(yield* Effect.context());

  const answer = Effect.fnUntraced(function* (path: string): Effect.fn.Return<readonly [number, string]> {
    if (path === "/healthz") return [200, "ok\n"];
    if (path === "/readyz") {
      const problems = replica.readinessProblems();
      return problems.length > 0 ? [503, `${problems.join("\n")}\n`] : [200, "ok\n"];
    }
    if (path !== "/metrics") return [404, "try /healthz, /readyz or /metrics\n"];
    yield* Effect.all([sampleProcess, ...replica.samplers], { discard: true });
    return [200, yield* PrometheusMetrics.format()];
  });

  const server = createServer((request, response) => {
    void run(answer(request.url?.split("?")[0] ?? "")).then(
      ([code, body]) => response.writeHead(code, { "Content-Type": "text/plain; version=0.0.4" }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  yield* Effect.acquireRelease(
    Effect.callback<void, SettingsError>((resume) => {
      server.once("error", (error) =>
        resume(Effect.fail(new SettingsError({ message: `WINDLASS_PORT: cannot listen: ${error.message}` }))),
      );
      server.listen(port, host, () => resume(Effect.void));
    }),
    () => Effect.sync(() => server.close().closeAllConnections()),
  );
  return (server.address() as AddressInfo).port;
});
