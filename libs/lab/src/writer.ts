import { randomUUID } from "node:crypto";
import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "./wait-for.ts";

export interface WriterReport {
  acknowledged: number;
  /** Writes that were acknowledged and could not be read back. */
  lost: number;
  /** The longest time without an acknowledged write, from the first one until the stop. */
  longestGapMs: number;
}

export interface Writer {
  /** How many writes have been acknowledged so far. */
  readonly acknowledged: number;
  /** Stops writing and reads everything back. Rejects if no member will answer, since then nothing is known. */
  stop(): Promise<WriterReport>;
}

export interface WriterOptions {
  /** The pause between writes. Default: 10. */
  intervalMs?: number;
  /** How long a member has to answer before the next is tried. Default: 500. */
  timeoutMs?: number;
  /** How long to keep trying for the first write, and for reading back. Default: 60,000. */
  patienceMs?: number;
}

/** Keeps writing numbered keys to etcd, moving to the next member on any failure. Resolves after the first write. */
export async function startWriter(endpoints: readonly string[], options: WriterOptions = {}): Promise<Writer> {
  const { intervalMs = 10, timeoutMs = 500, patienceMs = 60_000 } = options;
  if (endpoints.length === 0) throw new Error("The writer needs an endpoint, and simulated members have none.");
  const agent = new Agent({ keepAlive: true });
  const prefix = `writer/${randomUUID()}`;
  const keyOf = (number: number) => btoa(`${prefix}/${number}`);
  const valueOf = (number: number) => btoa(String(number));
  let member = 0;

  async function call<T>(method: "put" | "range", body: object, deadlineMs: number): Promise<T> {
    try {
      const url = `${endpoints[member % endpoints.length]}/v3/kv/${method}`;
      const signal = AbortSignal.timeout(deadlineMs);
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { method: "POST", agent, signal }, resolve).on("error", reject).end(JSON.stringify(body));
      });
      const reply = await text(response);
      if (response.statusCode !== 200) throw new Error(`etcd answered ${response.statusCode}: ${reply}`);
      return JSON.parse(reply) as T;
    } catch (error) {
      member++;
      throw error;
    }
  }

  let acknowledged = 0;
  let lastAcknowledged: number | undefined;
  let longestGapMs = 0;
  const stopping = new AbortController();

  function noteGap(): void {
    const now = performance.now();
    longestGapMs = Math.max(longestGapMs, now - (lastAcknowledged ?? now));
    lastAcknowledged = now;
  }

  // A key is tried until it is acknowledged, so the acknowledged keys are exactly those below the count.
  async function write(): Promise<number> {
    await call("put", { key: keyOf(acknowledged), value: valueOf(acknowledged) }, timeoutMs);
    noteGap();
    return ++acknowledged;
  }

  async function keepWriting(): Promise<void> {
    while (!stopping.signal.aborted) {
      await write().catch(() => {});
      // A writer that nobody stops does not keep its process alive.
      await sleep(intervalMs, undefined, { ref: false });
    }
  }

  async function countLost(): Promise<number> {
    // "0" follows "/", so this is every key under the prefix.
    const range = { key: btoa(`${prefix}/`), range_end: btoa(`${prefix}0`) };
    const read = () => call<{ kvs?: { key: string; value: string }[] }>("range", range, 10_000);
    const { kvs = [] } = await waitFor("etcd to give the keys back", read, { timeoutMs: patienceMs });
    const stored = new Map(kvs.map(({ key, value }) => [key, value]));
    let lost = 0;
    for (let number = 0; number < acknowledged; number++) if (stored.get(keyOf(number)) !== valueOf(number)) lost++;
    return lost;
  }

  await waitFor("etcd to take a first write", write, { timeoutMs: patienceMs });
  const writing = keepWriting();
  return {
    get acknowledged() {
      return acknowledged;
    },
    async stop() {
      stopping.abort();
      await Promise.all([writing, sleep(intervalMs)]);
      noteGap();
      const lost = await countLost().finally(() => agent.destroy());
      return { acknowledged, lost, longestGapMs: Math.round(longestGapMs) };
    },
  };
}
