import { crdYaml } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";
import { Command } from "effect/cli";
import * as Effect from "effect/Effect";

export const crds = Command.make("crds", {}, () =>
  Effect.callback<void>(
    (resume) => void process.stdout.write(KINDS.map(crdYaml).join("---\n"), () => resume(Effect.void)),
  ),
).pipe(Command.withDescription("Print the CRDs: windlass crds | kubectl apply --server-side -f -"));
