import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { build, type Plugin } from "esbuild";

const forBrowser = async (path: string): Promise<string> => {
  const { outputFiles } = await build({ entryPoints: [path], bundle: true, format: "esm", minify: true, write: false });
  return outputFiles.map(({ text }) => text).join("");
};

/** Makes `import text from "./file?inline"` give the file's text, or for TypeScript its bundle for a browser. */
export const inline: Plugin = {
  name: "inline",
  setup(bundler) {
    bundler.onResolve({ filter: /\?inline$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.replace(/\?inline$/, "")),
      suffix: "?inline",
    }));
    bundler.onLoad({ filter: /./ }, async ({ path, suffix }) =>
      suffix === "?inline"
        ? { loader: "text", contents: await (path.endsWith(".ts") ? forBrowser(path) : readFile(path)) }
        : undefined,
    );
  },
};
