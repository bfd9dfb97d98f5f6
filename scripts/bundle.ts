// Bundles the app in the working directory into dist/main.js, with everything that it imports. Arguments name
// further files that the app runs as programs of their own; they land beside it.
import { rm } from "node:fs/promises";
import { build } from "esbuild";
import { inline } from "./inline.ts";

await rm("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/main.ts", ...process.argv.slice(2)],
  entryNames: "[name]",
  loader: { ".sh": "copy" },
  plugins: [inline],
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
