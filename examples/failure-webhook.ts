// Posts each failure to a webhook, in order, and goes on where it stopped after a restart.
//
//   NATS_URL=nats://127.0.0.1:4222 WEBHOOK_URL=http://127.0.0.1:8000/ node examples/failure-webhook.ts
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "@nats-io/transport-node";
import { followDurably } from "@windlass/client/durable";

const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass, WEBHOOK_URL } = process.env;
if (!servers || !WEBHOOK_URL) throw new Error("set NATS_URL and WEBHOOK_URL");
const webhook = new URL(WEBHOOK_URL);

const post = async (id: string, text: string): Promise<boolean> => {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": id };
  const request = { method: "POST", headers, body: JSON.stringify({ text }), signal: AbortSignal.timeout(10_000) };
  const reply = await fetch(webhook, request).catch(() => undefined);
  await reply?.body?.cancel();
  if (!reply?.ok) console.error(`the webhook did not take ${id}: ${reply?.status ?? "no answer"}`);
  return reply?.ok ?? false;
};

const nats = await connect({ servers, user, pass, maxReconnectAttempts: -1 });
const events = await followDurably(nats, "failure-webhook");
console.log("following");
for await (const { id, subject, data } of events) {
  if (!data.event.endsWith("failed") && data.event !== "stalled") continue;
  const text = `${data.object.kind} ${subject}: ${data.event}: ${data.message ?? data.reason ?? ""}`;
  while (!(await post(id, text))) await sleep(1_000);
}
