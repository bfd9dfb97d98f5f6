// Runs in the lab's network namespace. It is handed sockets that listen on the machine's loopback, and joins each
// connection that they accept to an address inside the lab.
import { connect, type Server } from "node:net";

export interface Forward {
  /** The loopback port, which also identifies the request. */
  from: number;
  host: string;
  port: number;
}

process.on("message", (message, handle) => {
  const { from, host, port } = message as Forward;
  (handle as Server).on("connection", (outside) => {
    const inside = connect({ host, port, noDelay: true });
    outside.setNoDelay(true).pipe(inside).pipe(outside);
    inside.on("error", () => outside.destroy());
    outside.on("error", () => inside.destroy());
    outside.on("close", () => inside.destroySoon());
  });
  process.send?.(from);
});
process.on("disconnect", () => process.exit(0));
process.send?.("ready");
