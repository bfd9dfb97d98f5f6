import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Hierarchy {
  /** Where it is mounted, on the machine and on a node alike. */
  mount: string;
  /** The cgroup under which a lab makes its own. */
  parent: string;
}

const root = "/sys/fs/cgroup";

export function cgroupHierarchies(): Hierarchy[] {
  // Version 2 hands controllers only to children of a cgroup without processes, which rules out the caller's own.
  if (existsSync(join(root, "cgroup.controllers"))) return [{ mount: root, parent: root }];
  return readFileSync("/proc/self/cgroup", "utf8")
    .trim()
    .split("\n")
    .map((line) => {
      const [, controllers = "", own = "/"] = line.split(":");
      const mount = join(root, controllers.replace("name=", "") || "unified");
      return { mount, parent: existsSync(join(mount, own)) ? join(mount, own) : mount };
    })
    .filter(({ mount }) => existsSync(join(mount, "cgroup.procs")));
}

/** Makes a cgroup that can take processes and has its parent's controllers. */
export function createCgroup(parent: string, name: string): string {
  const path = join(parent, name);
  const read = (file: string) => readFileSync(join(parent, file), "utf8").trim();
  mkdirSync(path);
  if (existsSync(join(parent, "tasks"))) {
    for (const file of ["cpuset.cpus", "cpuset.mems"]) {
      if (existsSync(join(path, file))) writeFileSync(join(path, file), read(file));
    }
  } else if (parent !== root) {
    for (const controller of read("cgroup.controllers").split(" ").filter(Boolean)) {
      writeFileSync(join(parent, "cgroup.subtree_control"), `+${controller}`);
    }
  }
  return path;
}

/** Removes a cgroup and those below it. Throws while a process is still in one. */
export function removeCgroup(path: string): void {
  if (!existsSync(path)) return;
  // runc freezes a container for a moment when it changes it, and a frozen process outlasts SIGKILL.
  if (existsSync(join(path, "freezer.state"))) writeFileSync(join(path, "freezer.state"), "THAWED");
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  }
  rmdirSync(path);
}
