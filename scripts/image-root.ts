// Copies what the image holds into the folder that the argument names: the files of the npm package.
import { cpSync, globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "..");
const target = process.argv[2];
if (!target) throw new Error("Name the folder to copy into.");

const { files } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { files: string[] };
for (const pattern of ["package.json", "LICENSE", ...files]) {
  const paths = globSync(pattern, { cwd: root });
  if (paths.length === 0) throw new Error(`Nothing matches ${pattern}: run \`npm run build\` first.`);
  for (const path of paths) cpSync(join(root, path), join(target, path), { recursive: true });
}
