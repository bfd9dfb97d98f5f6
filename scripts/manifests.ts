// Writes deploy/manifests and deploy/kustomization.yaml from the chart. A test fails while they differ from it.
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ensurePrograms } from "@windlass/lab/programs";
import { DEPLOY, kustomizeFiles } from "./kustomize.ts";

await ensurePrograms({ kind: "simulated", also: ["helm"] });
const files = await kustomizeFiles();
await rm(join(DEPLOY, "manifests"), { recursive: true, force: true });
await mkdir(join(DEPLOY, "manifests"));
for (const [path, text] of files) await writeFile(join(DEPLOY, path), text);
