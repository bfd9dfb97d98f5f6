import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { it } from "vitest";
import { parseAllDocuments } from "yaml";
import { WINDLASS } from "../support/cluster.ts";
import { UPSTREAM, upstreamText } from "./support.ts";

const convert = async (input) => {
  const child = spawn(process.execPath, [WINDLASS, "convert", "-f", "-"]);
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, code };
};

export const convertCases = (cluster) => {
  it("converts every sample into what the API server takes, with its comments", async ({ expect }) => {
    const samples = readdirSync(UPSTREAM ?? "", { recursive: true })
      .filter((path) => path.endsWith(".yaml"))
      .map((path) => upstreamText(path))
      .filter((yaml) => !yaml.includes("kind: CustomResourceDefinition"))
      .join("\n---\n");
    const { stdout, stderr, code } = await convert(samples);
    expect(code).toBe(0);
    expect(stderr).toContain("replace it with after: [k3s-server]");
    expect(stderr).not.toContain("does not run");
    expect(stdout.match(/#.*/g)).toEqual(samples.match(/#.*/g));

    const objects = parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
    const natives = objects.filter(({ kind }) => kind !== "CassandraDatacenter");
    expect(natives.map(({ kind }) => kind).toSorted()).toEqual(["Plan", "Plan", ...Array(5).fill("Task")]);
    const namespace = await cluster.namespace();
    for (const object of natives) {
      const path = `/apis/windlass.ops/v1alpha1/namespaces/${namespace}/${object.kind.toLowerCase()}s`;
      const body = { ...object, metadata: { ...object.metadata, namespace } };
      await cluster.api.request("POST", path, { body, query: { dryRun: "All", fieldValidation: "Strict" } });
    }
  });

  it("prints no manifest when one cannot be converted", async ({ expect }) => {
    const misspelt = upstreamText("system-upgrade-controller/k3s-upgrade.yaml").replace("  drain:", "  drian:");
    const stderr = expect.stringMatching(/^windlass: <stdin>:\d+: spec.drian: /);
    expect(await convert(misspelt)).toEqual({ code: 1, stdout: "", stderr });
  });
};
