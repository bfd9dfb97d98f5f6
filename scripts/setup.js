// Prepares a clone for `npm start` and `npm test`. It runs before anything is installed, so it is plain JavaScript
// for Node 20 with no dependencies. With --installed, npm itself is in mid-install, as it is for a git URL.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const modules = join(root, "node_modules");
const neededNode = 24;

function fail(message) {
  console.error(`Set-up failed: ${message}`);
  process.exit(1);
}

function npm(...args) {
  // `npm install --global` hands its setting down, and it is the clone that needs the dependencies.
  const env = { ...process.env, npm_config_global: "false", npm_config_location: "project" };
  const { status, error } = spawnSync("npm", args, { cwd: root, env, stdio: "inherit" });
  if (status !== 0)
    fail(`\`npm ${args.join(" ")}\` ${error ? `could not run (${error.message})` : "did not succeed"}.`);
}

// npm would link the command to its temporary clone, delete the clone, and report success.
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === "true") {
  fail("npm cannot install a git URL with --global. Run `npm pack` in a clone, and install that file.");
}

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// npm writes its own copy of the lockfile last, so an interrupted install counts as none.
const isStale = modified(join(modules, ".package-lock.json")) < modified(join(root, "package-lock.json"));
if (process.argv.includes("--installed") ? !existsSync(join(modules, "turbo")) : isStale) {
  console.log(`Installing the npm dependencies, and Node ${neededNode} with them, into ${modules} (npm ci)`);
  // The warnings are about the machine's own Node, which only runs npm and this script.
  npm("ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error");
}

const node = spawnSync(join(modules, ".bin", "node"), ["--version"], { encoding: "utf8" });
const version = node.status === 0 ? node.stdout.trim() : process.version;
if (!(Number.parseInt(version.slice(1)) >= neededNode)) {
  fail(
    `Windlass needs Node ${neededNode}, and only ${version} is here. The install script of the \`node\` package ` +
      `fetches it: run \`npm ci --ignore-scripts=false\`, or install Node ${neededNode} yourself.`,
  );
}

console.log(`Building with Node ${version} (npm run build)`);
npm("run", "--silent", "build");
