// Bundles the app in the working directory into dist/main.js, with everything that it imports. Arguments name
// further files that the app runs as programs of their own; they land beside it.
import { readdirSync, readFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { inline } from "./inline.ts";
import { lean } from "./lean.ts";

await rm("dist", { recursive: true, force: true });
const { metafile } = await build({
  metafile: true,
  entryPoints: ["src/main.ts", ...process.argv.slice(2)],
  entryNames: "[name]",
  loader: { ".sh": "copy" },
  plugins: [inline, lean],
  outdir: "dist",
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node24",
  minifySyntax: true,
  minifyWhitespace: true,
  // CommonJS dependencies call require(), which an ES module lacks.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
});

// The packages in a bundle ask that their licences travel with it.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const notices = [...packages].toSorted().map((folder) => {
  const read = (file: string) => readFileSync(`${folder}/${file}`, "utf8");
  const { name, version, license } = JSON.parse(read("package.json")) as Record<string, string>;
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
});
await writeFile("dist/LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
