#!/usr/bin/env node
// The `windlass` command. It must load on an old Node, to find a new enough one or to say which is needed.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const NEEDED_NODE = 24;
const self = fileURLToPath(import.meta.url);
const args = process.argv.slice(2);

function fail(message) {
  console.error(`windlass: ${message}`);
  process.exit(1);
}

/** A clone has Node 24 among its development dependencies. */
function clonesNode() {
  try {
    const path = createRequire(self).resolve("node/bin/node");
    return path === process.execPath ? undefined : path;
  } catch {
    return undefined;
  }
}

function runOn(node) {
  const env = { ...process.env, WINDLASS_LAUNCHED: "1" };
  const child = spawn(node, [self, ...args], { env, stdio: ["inherit", "inherit", "inherit", "ipc"] });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(`cannot run ${node}: ${error.message}`));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}

function run() {
  if (process.env.WINDLASS_LAUNCHED && process.channel) {
    delete process.env.WINDLASS_LAUNCHED;
    // A launcher that is killed takes this process with it.
    process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
    process.channel.unref();
  }
  const bundle = (app) => new URL(`../apps/${app}/dist/main.js`, import.meta.url);
  // A service is loaded without the rest of the command, which it would carry in memory for good.
  const isService =
    args.length === 2 && args[0] === "run" && /^(?!cli$)[a-z-]+$/.test(args[1]) && existsSync(bundle(args[1]));
  const entry = bundle(isService ? args[1] : "cli");
  if (!existsSync(entry)) fail("the bundles are missing: run `npm run build`");
  void import(entry.href);
}

if (Number.parseInt(process.versions.node) >= NEEDED_NODE) run();
else if (clonesNode() && !process.env.WINDLASS_LAUNCHED) runOn(clonesNode());
else fail(`needs Node ${NEEDED_NODE} or later, and this is Node ${process.versions.node}`);
