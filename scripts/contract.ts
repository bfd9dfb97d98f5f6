// Writes docs/contract from the schemas in libs/api. A test fails while the two differ.
import { mkdir, writeFile } from "node:fs/promises";
import { asyncApi, jsonSchemas } from "@windlass/api/asyncapi";
import { stringify } from "yaml";

const folder = new URL("../docs/contract/", import.meta.url);
await mkdir(folder, { recursive: true });
await writeFile(new URL("asyncapi.yaml", folder), stringify(asyncApi(), { lineWidth: 120 }));
for (const [name, schema] of Object.entries(jsonSchemas())) {
  await writeFile(new URL(`${name}.schema.json`, folder), `${JSON.stringify(schema, null, 2)}\n`);
}
