import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { programPath } from "@windlass/lab/program-path";
import { waitFor } from "@windlass/lab/wait-for";

/** Runs nats-server on loopback. `config` is given a folder of the server's own. */
export const startNatsProcess = async (config, env = {}) => {
  const folder = await mkdtemp(join(tmpdir(), "windlass-nats-"));
  await writeFile(join(folder, "nats.conf"), config(folder));
  const child = spawn(programPath("nats-server"), ["--config", join(folder, "nats.conf"), "--addr", "127.0.0.1"], {
    env,
  });
  const closed = once(child, "close");
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  await waitFor("NATS", () => log.includes("Server is ready") || child.exitCode !== null);
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
    await rm(folder, { recursive: true, force: true });
  };
  if (child.exitCode !== null) throw await stop().then(() => new Error(`nats-server ended:\n${log}`));
  return { url: `nats://${/client connections on (\S+)/.exec(log)[1]}`, stop };
};
