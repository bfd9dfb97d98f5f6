import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { BUNDLE_OPTIONS } from "../../scripts/bundle-options.ts";

const root = fileURLToPath(new URL("../../", import.meta.url));

let builds = 0;

/** Bundles a service into `folder` with one piece of its source rewritten, and gives the bundle's path. */
export const buildBroken = async (folder, { service, file, sound, broken }) => {
  const outfile = join(folder, `broken-${++builds}.mjs`);
  let found = 0;
  const rewrite = async ({ path }) => {
    if (path !== join(root, file)) return undefined;
    const parts = (await readFile(path, "utf8")).split(sound);
    found = parts.length - 1;
    return { contents: parts.join(broken), loader: "ts" };
  };
  await build({
    ...BUNDLE_OPTIONS,
    entryPoints: [join(root, "apps", service, "src/main.ts")],
    outfile,
    plugins: [
      { name: "break", setup: ({ onLoad }) => onLoad({ filter: new RegExp(`${file}$`) }, rewrite) },
      ...BUNDLE_OPTIONS.plugins,
    ],
  });
  if (found !== 1) throw new Error(`To break ${service}, ${file} must hold this once, not ${found} times: ${sound}`);
  return outfile;
};
