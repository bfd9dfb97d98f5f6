import { explainSchemaError } from "@windlass/api/kind";
import { Transient } from "@windlass/controller/outcome";
import { Replica, watch } from "@windlass/controller/replica";
import { Grant, GRANTS_ANNOTATION, LEDGER_NAME } from "@windlass/decisions/permits/party";
import { type Lease, Leases } from "@windlass/kube/builtin";
import { keepAll } from "@windlass/kube/cache";
import { Kube } from "@windlass/kube/client";
import { isConflict, type KubeError } from "@windlass/kube/error";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import * as Semaphore from "effect/Semaphore";
import { capacityProblem } from "./capacity.ts";

const MAX_CONFLICTS = 20;

const decode = Schema.decodeResult(Schema.fromJsonString(Schema.Array(Grant)));
const textOf = (lease: Lease | undefined): string => lease?.metadata.annotations?.[GRANTS_ANNOTATION] ?? "[]";

/**
 * Every grant, in one Lease. One compare-and-set then makes a node's permit all or nothing across workloads and
 * namespaces, and keeps any number of replicas right.
 */
export const makeLedger = Effect.gen(function* () {
  const kube = yield* Kube;
  const ref = { namespace: (yield* Replica).identity.namespace, name: LEDGER_NAME };
  const cache = yield* watch(Leases, {
    namespaces: [ref.namespace],
    fieldSelector: `metadata.name=${LEDGER_NAME}`,
    keep: keepAll,
  });
  const oneAtATime = yield* Semaphore.make(1);
  let parsed = { text: "[]", grants: decode("[]") };

  const grantsIn = (lease: Lease | undefined) => {
    if (parsed.text !== textOf(lease)) parsed = { text: textOf(lease), grants: decode(textOf(lease)) };
    return parsed.grants;
  };

  const write = (lease: Lease | undefined, text: string): Effect.Effect<Lease, KubeError> => {
    const annotations = { [GRANTS_ANNOTATION]: text };
    return lease
      ? kube.patch(Leases, lease.metadata, { metadata: { annotations } })
      : kube.create(Leases, { metadata: { ...ref, annotations } });
  };

  const attempt = Effect.fnUntraced(function* <A>(
    decide: (grants: ReadonlyArray<Grant>) => readonly [A, ReadonlyArray<Grant>],
  ) {
    const lease = yield* kube.get(Leases, ref);
    if (lease) cache.refresh(keepAll(lease));
    const grants = grantsIn(lease);
    if (Result.isFailure(grants)) {
      const why = explainSchemaError(grants.failure);
      return yield* new Transient({
        message: `Lease ${ref.namespace}/${LEDGER_NAME} cannot be read (${why}); delete it to start afresh`,
      });
    }
    const [answer, next] = decide(grants.success);
    if (next === grants.success) return answer;
    const message = capacityProblem(grants.success, next);
    if (message) return yield* new Transient({ message });
    cache.put(keepAll(yield* write(lease, JSON.stringify(next))));
    return answer;
  });

  return {
    /** As last seen. Good for telling who waits for what, never for a grant. */
    cached: (): ReadonlyArray<Grant> => Result.getOrElse(grantsIn(cache.get(ref)), () => []),
    onChange: (listener: () => void) => cache.onChange(listener),
    /** Reads the ledger live and decides. If `decide` gives another list it is written, or decided anew after a conflict. */
    update: <A>(decide: (grants: ReadonlyArray<Grant>) => readonly [A, ReadonlyArray<Grant>]) =>
      attempt(decide).pipe(
        Effect.retry({ times: MAX_CONFLICTS, while: (error) => error._tag === "KubeError" && isConflict(error) }),
        oneAtATime.withPermits(1),
      ),
  };
});

export type Ledger = Effect.Success<typeof makeLedger>;
