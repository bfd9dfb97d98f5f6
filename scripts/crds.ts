// Writes deploy/crds from the schemas in libs/api. A test fails while the two differ.
import { mkdir, writeFile } from "node:fs/promises";
import { crdYaml } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";

const folder = new URL("../deploy/crds/", import.meta.url);
await mkdir(folder, { recursive: true });
for (const kind of KINDS) await writeFile(new URL(`${kind.plural}.yaml`, folder), crdYaml(kind));
