import { on, once } from "node:events";
import { freePort, listenOnFreePort } from "./free-port.ts";
import type { Forward } from "./gateway-main.ts";
import type { Keeper } from "./keeper.ts";
import { siblingProgram } from "./sibling.ts";

/** Where the control plane and the programs under test run. */
export interface Network {
  /** The address that servers listen on. */
  readonly bindAddress: string;
  /** The address at which nodes and pods reach those servers. */
  readonly serverAddress: string;
  /** What to put before a command to run it there. The command replaces it, so it keeps its process id. */
  readonly enter: readonly string[];
  /** A port for a server there, which the calling process reaches on its own loopback under the same number. */
  serverPort(): Promise<number>;
  /** A port on the caller's loopback that leads to an address there. */
  forward(host: string, port: number): Promise<number>;
}

export const serviceRange = "10.96.0.0/16";
export const bridgeAddress = "10.88.0.1";

export const loopbackNetwork: Network = {
  bindAddress: "127.0.0.1",
  serverAddress: "127.0.0.1",
  enter: [],
  serverPort: freePort,
  async forward(host, port) {
    if (host !== "127.0.0.1") throw new Error("Simulated pods run no program, so there is nothing to forward to.");
    return port;
  },
};

const setUp = `set -e
ip link set lo up
ip link add lab0 type bridge
ip link set lab0 address 02:00:00:00:00:01 up
ip address add ${bridgeAddress}/24 dev lab0
echo 1 >/proc/sys/net/ipv4/ip_forward
exec "$@"`;

/** A network namespace with a bridge for nodes, and no route to anywhere else. */
export async function startPrivateNetwork(keeper: Keeper): Promise<Network & { namespace: string }> {
  const main = siblingProgram("gateway-main");
  const argv = ["unshare", "--net", "sh", "-c", setUp, "sh", process.execPath, main];
  const gateway = keeper.daemon("gateway", argv, { ipc: true }).process.setMaxListeners(0);
  await once(gateway, "message", { signal: keeper.failure }).catch(() => keeper.failure.throwIfAborted());
  const namespace = `/proc/${gateway.pid}/ns/net`;

  async function forward(host: string, port?: number): Promise<number> {
    const { server, port: from } = await listenOnFreePort();
    try {
      const replies = on(gateway, "message", { signal: keeper.failure });
      gateway.send({ from, host, port: port ?? from } satisfies Forward, server);
      for await (const [reply] of replies) if (reply === from) break;
      return from;
    } finally {
      server.close();
    }
  }

  return {
    namespace,
    bindAddress: "0.0.0.0",
    serverAddress: bridgeAddress,
    enter: ["nsenter", `--net=${namespace}`, "--"],
    serverPort: () => forward("127.0.0.1"),
    forward,
  };
}
