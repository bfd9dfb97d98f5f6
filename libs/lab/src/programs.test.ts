import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { controlPlanePrograms } from "./catalogue.ts";
import { findProgram } from "./program-path.ts";
import { ensurePrograms } from "./programs.ts";

let folder: string;
const put = (name: string, script = "") =>
  writeFileSync(join(folder, "bin", name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}`, { mode: 0o755 });
const makeHelm = `while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"; install -m 755 /dev/null "$2/bin/helm"`;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "lab-programs-"));
  mkdirSync(join(folder, "bin"));
  vi.stubEnv("PATH", join(folder, "bin"));
  vi.stubEnv("WINDLASS_LAB_CACHE", join(folder, "cache"));
  for (const program of controlPlanePrograms) put(program);
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

async function ensureHelm(): Promise<string[]> {
  const lines: string[] = [];
  await ensurePrograms({ kind: "simulated", also: ["helm"], log: (line) => lines.push(line) });
  return lines;
}

it("says what goes where, installs it once, and still prefers PATH", async () => {
  put("micromamba", makeHelm);
  const [first, second] = await Promise.all([ensureHelm(), ensureHelm()]);
  expect(first[1]).toContain(`helm: conda-forge's kubernetes-helm, with micromamba into ${folder}/cache`);
  expect(second).toEqual([]);
  expect(findProgram("helm")).toContain("/cache/");
  put("helm");
  expect(findProgram("helm")).toBe(join(folder, "bin/helm"));
});

it("explains a failed install, and does not use what it left", async () => {
  put("micromamba", `${makeHelm}; echo disk full >&2; exit 1`);
  await expect(ensureHelm()).rejects.toThrow(/disk full\n.*helm: .*a Helm release/);
  expect(findProgram("helm")).toBeUndefined();
});
