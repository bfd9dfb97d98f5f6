import { once } from "node:events";
import { createServer } from "node:net";
import { waitFor } from "@windlass/lab/wait-for";
import { beforeAll, inject } from "vitest";

/**
 * Makes the enclosing suite wait until no other has a lab, since a small machine holds one at a time. The turn is a
 * listening port, so a worker that crashes gives it up too.
 */
export const takeLabTurn = () =>
  beforeAll(async () => {
    const listen = async () => {
      const server = createServer().listen(inject("labTurnPort"), "127.0.0.1");
      return once(server, "listening").then(() => server);
    };
    const server = await waitFor("the other lab to end", listen, { timeoutMs: Infinity });
    return () => once(server.close(), "close");
  }, 0);
