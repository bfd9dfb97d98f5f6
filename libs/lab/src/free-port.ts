import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:net";

const handedOut = new Set<number>();

/**
 * Listens on a free loopback port. The port is below the range that systems give to outgoing connections, so none of
 * those takes it before its server starts, or while that server is stopped.
 */
export async function listenOnFreePort(): Promise<{ server: Server; port: number }> {
  for (let attempt = 1; ; attempt++) {
    const port = randomInt(15_000, 30_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      return { server, port };
    } catch (error) {
      if (attempt >= 100) throw error;
    }
  }
}

export async function freePort(): Promise<number> {
  const { server, port } = await listenOnFreePort();
  await once(server.close(), "close");
  return port;
}
