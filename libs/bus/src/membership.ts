import { StorageType } from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import type * as Scope from "effect/Scope";
import type { BusConnection } from "./bus.ts";

/** A leaving replica takes no new work, but still finishes and records what it has begun. */
export type ReplicaState = "active" | "leaving";

export const BEAT_MS = 1_000;
export const EXPIRY_MS = 3_500;

export const membersBucket = (service: string): string => `windlass-members-${service}`;

/** What this replica knows of the others. Silence is measured on our own clock, so skew between machines is harmless. */
export class Roster {
  readonly #peers = new Map<string, { state: ReplicaState; heardAt: number }>();
  readonly #listeners = new Set<() => void>();
  #current = false;

  /** The replicas that take work, not counting this one. */
  activePeers(): Array<string> {
    return [...this.#peers].filter(([, peer]) => peer.state === "active").map(([id]) => id);
  }

  /** Undefined while the roster cannot be trusted to be complete. */
  isAlive(id: string): boolean | undefined {
    return this.#peers.has(id) || (this.#current ? false : undefined);
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  heard(id: string, state: string, now: number): void {
    const before = this.#peers.get(id)?.state;
    if (state === "active" || state === "leaving") this.#peers.set(id, { state, heardAt: now });
    else this.#peers.delete(id);
    if (this.#peers.get(id)?.state !== before) this.#changed();
  }

  /** Call when our own beat has gone through. After a break on our side, the others get a full period to be heard. */
  confirm(now: number): void {
    const recovered = !this.#current;
    this.#current = true;
    if (recovered) for (const peer of this.#peers.values()) peer.heardAt = now;
    const silent = [...this.#peers].filter(([, peer]) => now - peer.heardAt > EXPIRY_MS);
    for (const [id] of silent) this.#peers.delete(id);
    if (recovered || silent.length > 0) this.#changed();
  }

  /** Call when we cannot tell silence from our own deafness. The roster then stands still. */
  doubt(): void {
    this.#current = false;
  }

  #changed(): void {
    for (const listener of this.#listeners) listener();
  }
}

export interface Membership {
  readonly roster: Roster;
  /** Waits for the first look at the bucket. */
  readonly joined: Effect.Effect<void>;
  readonly announceLeaving: Effect.Effect<void>;
}

/** Keeps this replica's key in its service's JetStream bucket, and follows the other keys. */
export const joinService = Effect.fnUntraced(function* (
  bus: BusConnection,
  options: { readonly service: string; readonly id: string; readonly storeReplicas: number },
): Effect.fn.Return<Membership, never, Scope.Scope> {
  const roster = new Roster();
  const joined = Latch.makeUnsafe();
  const name = membersBucket(options.service);
  const prefix = `$KV.${name}.`;
  let state: ReplicaState = "active";
  let bucket: KV | undefined;
  let confirmedAt = 0;

  const hear = (id: string, value: string): void => {
    if (id !== options.id) roster.heard(id, value, performance.now());
  };
  // A plain subscription hears each put at once, and needs no consumer that a restart of NATS could lose.
  bus.onOpen((connection) =>
    connection.subscribe(`${prefix}*`, {
      callback: (error, message) => {
        if (!error) hear(message.subject.slice(prefix.length), message.string());
      },
    }),
  );
  bus.onConnect(() => (bucket = undefined));

  const open = async (connection: NatsConnection): Promise<KV> => {
    const limits = { ttl: EXPIRY_MS, history: 1, storage: StorageType.Memory, replicas: options.storeReplicas };
    const opened = await new Kvm(connection).create(name, { ...limits, timeout: 2_000 });
    for (const id of await Array.fromAsync(await opened.keys())) hear(id, (await opened.get(id))?.string() ?? "");
    return opened;
  };

  const beat = bus
    .use(async (connection) => {
      if (!bucket) roster.doubt();
      await (bucket ??= await open(connection)).put(options.id, state);
      // A long pause of this process is no evidence against the others.
      if (performance.now() - confirmedAt > 2 * BEAT_MS) roster.doubt();
      confirmedAt = performance.now();
      roster.confirm(confirmedAt);
      joined.openUnsafe();
    })
    .pipe(
      Effect.catch((error) => {
        bucket = undefined;
        roster.doubt();
        return Effect.logDebug(`membership: ${error.message}`);
      }),
    );

  const briefly = <A, E>(call: Effect.Effect<A, E>) => call.pipe(Effect.timeout(500), Effect.ignore);
  yield* Effect.addFinalizer(() => briefly(bus.use(async () => bucket?.delete(options.id))));
  yield* bus.connected.pipe(
    Effect.andThen(beat),
    Effect.andThen(Effect.sleep(BEAT_MS)),
    Effect.forever,
    Effect.forkScoped,
  );

  return {
    roster,
    joined: joined.await,
    announceLeaving: Effect.suspend(() => {
      state = "leaving";
      return briefly(beat);
    }),
  };
});
