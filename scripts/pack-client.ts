// Packs libs/client for programs outside this repository: JavaScript and declarations that need only the NATS client.
// The tarball lands in the folder that the argument names, or else in the working directory.
import { execFileSync } from "node:child_process";
import { copyFile, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const MODULES = ["durable", "event", "finish", "follow", "heartbeat"];

const root = resolve(import.meta.dirname, "..");
const entryPoints = MODULES.map((name) => join(root, `libs/client/src/${name}.ts`));
const source = JSON.parse(await readFile(join(root, "libs/client/package.json"), "utf8")) as {
  dependencies: Record<string, string>;
};
const dependencies = Object.fromEntries(
  Object.entries(source.dependencies).filter(([name]) => !name.startsWith("@windlass/")),
);
const folder = await mkdtemp(join(tmpdir(), "windlass-client-"));
try {
  await build({
    entryPoints,
    outdir: folder,
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    target: "node20",
    external: Object.keys(dependencies),
  });
  const compilerOptions = {
    noEmit: false,
    declaration: true,
    emitDeclarationOnly: true,
    rootDir: root,
    outDir: join(folder, "types"),
    typeRoots: [join(root, "node_modules/@types")],
  };
  await writeFile(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: join(root, "tsconfig.base.json"), compilerOptions, files: entryPoints }),
  );
  execFileSync(join(root, "node_modules/.bin/tsc"), ["--project", folder], { stdio: "inherit" });
  for (const name of MODULES)
    await copyFile(join(folder, `types/libs/client/src/${name}.d.ts`), join(folder, `${name}.d.ts`));
  await copyFile(join(root, "LICENSE"), join(folder, "LICENSE"));
  const exports = Object.fromEntries(MODULES.map((name) => [`./${name}`, `./${name}.js`]));
  const manifest = {
    ...source,
    private: undefined,
    exports,
    dependencies,
    files: ["*.js", "*.d.ts"],
    engines: { node: ">=20" },
  };
  await writeFile(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(process.argv[2] ?? ".")], {
    cwd: folder,
    stdio: "inherit",
  });
} finally {
  await rm(folder, { recursive: true });
}
