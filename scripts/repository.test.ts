import { globSync, readdirSync, readFileSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { crdYaml } from "@windlass/api/crd";
import { KINDS } from "@windlass/api/kinds";
import { expect, it } from "vitest";

const root = resolve(import.meta.dirname, "..");
const read = (path) => readFileSync(resolve(root, path), "utf8");
const apps = readdirSync(resolve(root, "apps"));

/** The apps, other than its own, that a file imports by package name or by path. */
const foreignApps = (file, source) =>
  [...source.matchAll(/(?:from|import)\s*\(?\s*"([^"]+)"/g)]
    .map(([, specifier]) =>
      specifier.startsWith(".")
        ? relative(resolve(root, "apps"), resolve(root, dirname(file), specifier)).split(sep)[0]
        : /^@windlass\/([^/]+)/.exec(specifier)?.[1],
    )
    .filter((name) => apps.includes(name) && !file.startsWith(`apps/${name}/`));

it.each(KINDS)("deploy/crds has $plural as `npm run crds` writes them", (kind) => {
  expect(read(`deploy/crds/${kind.plural}.yaml`)).toBe(crdYaml(kind));
});

it("no app or library imports an app", () => {
  const files = globSync("{apps,libs}/*/src/**/*.ts", { cwd: root });
  expect(files.length).toBeGreaterThan(50);
  expect(files.flatMap((file) => foreignApps(file, read(file)).map((app) => `${file} imports ${app}`))).toEqual([]);
});

it("an import of another app is noticed, by name and by path", () => {
  const source = 'import a from "@windlass/pilot-sync/x"; await import("../../cli/src/main.ts"); import "./own.ts";';
  expect(foreignApps("apps/task/src/main.ts", source)).toEqual(["pilot-sync", "cli"]);
});

it("the lockfile names no registry", () => {
  expect(read("package-lock.json")).not.toMatch(/"resolved": "https?:/);
});
