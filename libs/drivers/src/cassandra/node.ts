import type * as Effect from "effect/Effect";
import type { MemberError } from "../member-error.ts";
import type { Replication, RingView } from "./ring.ts";

/** What health and decommission need of one Cassandra node, through the management API or through nodetool. */
export interface CassandraNode {
  readonly ring: Effect.Effect<RingView, MemberError>;
  readonly replication: Effect.Effect<Replication, MemberError>;
  /** Lasts as long as the decommission. Cassandra begins no second one while one is under way. */
  readonly decommission: (force: boolean) => Effect.Effect<void, MemberError>;
}
