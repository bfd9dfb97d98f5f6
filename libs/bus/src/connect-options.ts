import { readFileSync } from "node:fs";
import { credsAuthenticator, nkeyAuthenticator, type NodeConnectionOptions } from "@nats-io/transport-node";

type Environment = Readonly<Record<string, string | undefined>>;

const parseServer = (text: string): URL => {
  const url = URL.parse(text.includes("://") ? text : `nats://${text}`);
  if (!url?.hostname || !["nats:", "tls:"].includes(url.protocol)) {
    // The text is not repeated, since it may hold a password.
    throw new Error("NATS_URL: expected nats://host:port or tls://host:port, or several with commas between");
  }
  return url;
};

/** Reads `NATS_URL` and the TLS and authentication settings beside it. Throws an error that names a bad setting. */
export const connectOptions = (env: Environment): NodeConnectionOptions => {
  const file = (name: string): Buffer | undefined => {
    const path = env[name];
    try {
      return path ? readFileSync(path) : undefined;
    } catch (cause) {
      throw new Error(`${name}: cannot read ${path}`, { cause });
    }
  };
  if (!env.NATS_URL) throw new Error("NATS_URL: not set; name the NATS server, as in nats://127.0.0.1:4222");
  const urls = env.NATS_URL.split(",").map((text) => parseServer(text.trim()));
  const [urlUser, urlPassword] = [urls[0]?.username, urls[0]?.password].map((part) => decodeURIComponent(part ?? ""));
  const [ca, cert, key] = ["NATS_CA", "NATS_CERT", "NATS_KEY"].map((name) => file(name)?.toString());
  if (!cert !== !key) throw new Error("NATS_CERT and NATS_KEY: set both or neither");
  const ways = ["NATS_TOKEN", "NATS_USER", "NATS_NKEY", "NATS_CREDS"].filter((name) => env[name]);
  if (ways.length > 1) throw new Error(`${ways.join(" and ")}: set only one way to authenticate`);
  // Checked now, and read again at each connection so that they can rotate.
  const [creds, seed] = ["NATS_CREDS", "NATS_NKEY"].map((name) => file(name) && (() => file(name) ?? Buffer.of()));

  const login = (): NodeConnectionOptions => {
    if (creds) return { authenticator: credsAuthenticator(creds) };
    if (seed) return { authenticator: nkeyAuthenticator(() => Buffer.from(seed().toString().trim())) };
    if (env.NATS_TOKEN) return { token: env.NATS_TOKEN };
    if (env.NATS_USER) return { user: env.NATS_USER, pass: env.NATS_PASSWORD };
    if (urlPassword) return { user: urlUser, pass: urlPassword };
    return urlUser ? { token: urlUser } : {};
  };

  return {
    servers: urls.map((url) => url.host),
    ...(ca || cert || urls.some((url) => url.protocol === "tls:") ? { tls: { ca, cert, key } } : {}),
    ...login(),
    timeout: 5_000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    pingInterval: 5_000,
    ignoreAuthErrorAbort: true,
  };
};
