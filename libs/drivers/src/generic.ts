import { parseDuration } from "@windlass/api/duration";
import { Duration, StringMap } from "@windlass/api/fields";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import {
  badSettings,
  checkEvidence,
  type DriverFactory,
  probingDriver,
  readDriverSettings,
  timingFields,
} from "./driver.ts";
import { argvProblem, execInPod } from "./pod-exec.ts";
import { callPod, requestProblem } from "./pod-http.ts";

const tailBytes = 8192;

export const ready: DriverFactory = () => Result.succeed({ source: "readiness" });

const HeartbeatSettings = Schema.Struct({ staleAfter: Schema.optionalKey(Duration) });

export const heartbeat: DriverFactory = (text) =>
  Result.flatMap(readDriverSettings(HeartbeatSettings, text), ({ staleAfter = "30s" }) => {
    const staleMs = parseDuration(staleAfter) ?? 0;
    return staleMs > 0 ? Result.succeed({ source: "heartbeat", staleMs }) : badSettings("staleAfter: must be over 0s");
  });

const HttpSettings = Schema.Struct({
  port: Schema.Union([Schema.Int, Schema.String]),
  path: Schema.optionalKey(Schema.String),
  scheme: Schema.optionalKey(Schema.Literals(["http", "https"])),
  headers: Schema.optionalKey(StringMap),
  ...timingFields,
});

export const http: DriverFactory = (text) =>
  Result.flatMap(readDriverSettings(HttpSettings, text), (settings) => {
    const problem = requestProblem(settings);
    if (problem) return badSettings(problem);
    return probingDriver(settings, (_, pod) =>
      Effect.map(callPod(pod, { ...settings, tailBytes }), ({ status, body }) =>
        checkEvidence(status >= 200 && status < 300, `the health check answered ${status}`, body),
      ),
    );
  });

const ExecSettings = Schema.Struct({
  argv: Schema.Array(Schema.String),
  container: Schema.optionalKey(Schema.String),
  ...timingFields,
});

export const exec: DriverFactory = (text) =>
  Result.flatMap(readDriverSettings(ExecSettings, text), (settings) => {
    const problem = argvProblem(settings.argv);
    if (problem) return badSettings(problem);
    return probingDriver(settings, (kube, pod) =>
      Effect.map(execInPod(kube, pod, { ...settings, tailBytes }), ({ exitCode, output }) =>
        checkEvidence(exitCode === 0, `the health check exited with ${exitCode}`, output),
      ),
    );
  });
