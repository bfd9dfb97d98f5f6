// A process of its own, in a session of its own. It makes the lab's folder and is told of everything else that the lab
// starts. When its input closes, which happens however the lab's owner ends, it clears all of that away.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { removeCgroup } from "./cgroups.ts";
import { signalGroup } from "./signal-group.ts";
import { waitFor } from "./wait-for.ts";

export type KeeperMessage = { started: number } | { ended: number } | { cgroup: string };

const messages = createInterface({ input: process.stdin });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => messages.close());
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const folder = mkdtempSync(join(tmpdir(), "windlass-lab-"));
process.stdout.write(`${folder}\n`);

const groups = new Set<number>();
const cgroups: string[] = [];
for await (const line of messages) {
  const message = JSON.parse(line) as KeeperMessage;
  if ("started" in message) groups.add(message.started);
  else if ("ended" in message) groups.delete(message.ended);
  else cgroups.push(message.cgroup);
}

for (const group of groups) signalGroup(group, "SIGKILL");
// A dead process that nobody collects still counts as a member of its group, so running out of time here is no failure.
await waitFor("processes to end", () => ![...groups].some((group) => signalGroup(group, 0)), { timeoutMs: 3000 }).catch(
  () => {},
);
try {
  const removeCgroups = () => {
    for (const cgroup of cgroups) removeCgroup(cgroup);
    return true;
  };
  await waitFor("the lab's cgroups to empty", removeCgroups, { timeoutMs: 30_000 });
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
process.exit(0);
