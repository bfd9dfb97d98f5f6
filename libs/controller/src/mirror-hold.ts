import type { Metadata } from "@windlass/api/kind";
import type { KubeClient } from "@windlass/kube/client";
import type { KubeError } from "@windlass/kube/error";
import { mergePatch } from "@windlass/kube/merge-patch";
import { controllerOf, type Resource } from "@windlass/kube/resource";
import * as Effect from "effect/Effect";
import type { Presence } from "./incumbent.ts";
import { awaitChange, type Outcome } from "./outcome.ts";

export interface HoldOptions<Native> {
  readonly kube: KubeClient;
  readonly kind: Resource;
  /** The API version of the objects that are mirrored. */
  readonly upstream: string;
  /** Absent while the setting is off. */
  readonly presence: Presence | undefined;
  /** The fields of the spec that stop a mirror. */
  readonly stop: (mirror: Native) => object;
}

/**
 * Guards a native kind's passes. A mirror outlives the setting that made it, and may see its upstream controller
 * return. Either way it is stopped before it gets another pass, so that the two never do the same work.
 */
export const holdingMirrors =
  <Native extends { readonly metadata: Metadata; readonly spec: object }>(options: HoldOptions<Native>) =>
  <E>(object: Native, pass: () => Effect.Effect<Outcome, E>): Effect.Effect<Outcome, E | KubeError> => {
    const { kube, kind, upstream, presence, stop } = options;
    const isHeld =
      controllerOf(object)?.apiVersion === upstream &&
      (!presence || presence.in(object.metadata.namespace) !== undefined);
    const spec = isHeld && mergePatch(object.spec, { ...object.spec, ...stop(object) });
    return spec ? Effect.as(kube.patch(kind, object.metadata, { spec }), awaitChange) : pass();
  };
