import { rm } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import type { Daemon, Keeper } from "./keeper.ts";
import type { Network } from "./network.ts";
import { programPath } from "./program-path.ts";
import { waitFor } from "./wait-for.ts";

export interface NatsServer {
  readonly port: number;
  /** Kills it, as a crash would. */
  stop(): Promise<void>;
  /** Resolves when it takes clients again, at the same address. */
  start(options?: { emptyStore?: boolean }): Promise<void>;
}

function greets(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const socket = connect(port, "127.0.0.1").setTimeout(2000, () => socket.destroy());
    socket.on("error", reject).on("close", () => resolve(false));
    socket.once("data", (greeting) => {
      resolve(greeting.toString().startsWith("INFO"));
      socket.destroy();
    });
  });
}

export async function startNats(keeper: Keeper, network: Network): Promise<NatsServer> {
  const port = await network.serverPort();
  const store = join(keeper.folder, "nats");
  const args = ["--jetstream", "--store_dir", store, "--addr", network.bindAddress, "--port", String(port)];
  let daemon: Daemon | undefined;
  const nats: NatsServer = {
    port,
    async start({ emptyStore = false } = {}) {
      if (emptyStore) {
        await nats.stop();
        await rm(store, { recursive: true, force: true });
      }
      daemon ??= keeper.daemon("nats-server", [...network.enter, programPath("nats-server"), ...args]);
      await waitFor("NATS", () => greets(port), { signal: keeper.failure });
    },
    async stop() {
      await daemon?.stop();
      daemon = undefined;
    },
  };
  await nats.start();
  return nats;
}
