import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import type { Credentials } from "./kubeconfig.ts";

/** The API server's refusal. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

export type Query = Record<string, string | undefined>;

export interface RequestOptions {
  query?: Query;
  body?: unknown;
  contentType?: string;
  /** Replaces the default deadline of a minute. */
  signal?: AbortSignal;
}

export interface Transport {
  /** Gives the response as soon as its headers have come. */
  open(method: string, path: string, options?: RequestOptions): Promise<IncomingMessage>;
  /** Gives the body: parsed if it is JSON, otherwise as text. */
  request<T>(this: void, method: string, path: string, options?: RequestOptions): Promise<T>;
  /** Aborts when the transport is closed. */
  readonly closed: AbortSignal;
  close(this: void): void;
}

async function readBody(response: IncomingMessage): Promise<unknown> {
  const body = await text(response);
  return response.headers["content-type"]?.startsWith("application/json") ? JSON.parse(body) : body;
}

export function createTransport({ server, ca, token }: Credentials, userAgent: string): Transport {
  const agent = new Agent({ ca, keepAlive: true });
  const closed = new AbortController();

  async function open(method: string, path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    closed.signal.throwIfAborted();
    const { query = {}, body, contentType = "application/json", signal = AbortSignal.timeout(60_000) } = options;
    if (!path.startsWith("/")) throw new Error(`An API path starts with a slash, and "${path}" does not.`);
    const url = new URL(server + path);
    for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "user-agent": userAgent,
      "content-type": contentType,
      "content-length": Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method, agent, headers, signal }, resolve).on("error", reject).end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const refusal = (await readBody(response)) as string | { message?: string };
    const reason = typeof refusal === "string" ? refusal : refusal.message;
    throw new ApiError(status, `${method} ${path}: ${status} ${reason}`);
  }

  return {
    open,
    request: async <T>(method: string, path: string, options?: RequestOptions) =>
      (await readBody(await open(method, path, options))) as T,
    closed: closed.signal,
    close() {
      closed.abort(new Error("The lab has stopped."));
      agent.destroy();
    },
  };
}
