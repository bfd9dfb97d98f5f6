import { spawnSync } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { tmpdir } from "node:os";
import { cgroupHierarchies } from "./cgroups.ts";

const overlayTrial =
  'mount -t tmpfs tmpfs "$0" && cd "$0" && mkdir u w r && mount -t overlay overlay -o lowerdir=/,upperdir=u,workdir=w r';

/** Says why real nodes cannot run on this machine, or gives undefined when they can. */
export function whyNoRealNodes(): string | undefined {
  if (process.platform !== "linux") return "real nodes need Linux";
  if (process.getuid?.() !== 0) return "real nodes need root";

  const namespaces = ["--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--fork"];
  const trial = spawnSync("unshare", [...namespaces, "sh", "-c", overlayTrial, tmpdir()], { encoding: "utf8" });
  if (trial.error) return "real nodes need unshare, from util-linux";
  if (trial.status !== 0) return `real nodes need private namespaces and overlay mounts (${trial.stderr.trim()})`;

  try {
    const hierarchies = cgroupHierarchies();
    for (const { parent } of hierarchies) accessSync(parent, constants.W_OK);
    return hierarchies.length > 0 ? undefined : "real nodes need cgroups";
  } catch {
    return "real nodes need a writable /sys/fs/cgroup";
  }
}
