import { mkdtemp, rm } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { programPath } from "./program-path.ts";
import { run } from "./run.ts";

export interface HelmOptions {
  /** A lab's. Without it, Helm has no cluster to reach. */
  kubeconfig?: string;
  values?: object;
}

/** Runs Helm apart from the user's own clusters, settings and plugins. `ensurePrograms({ also: ["helm"] })` installs it. */
export async function helm(args: readonly string[], { kubeconfig, values }: HelmOptions = {}): Promise<string> {
  const home = await mkdtemp(join(tmpdir(), "windlass-helm-"));
  try {
    return await run(programPath("helm"), [...args, ...(values ? ["--values", "-"] : [])], {
      env: { PATH: process.env.PATH, HOME: home, KUBECONFIG: kubeconfig ?? devNull },
      input: values && Readable.from([JSON.stringify(values)]),
    });
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
