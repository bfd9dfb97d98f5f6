import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Database, type DatabaseOptions, startDatabase } from "./database-set.ts";
import type { Image } from "./images.ts";
import { cached, javaFiles, jdkHome, mavenDependency } from "./java.ts";
import type { Lab } from "./lab.ts";
import { run } from "./run.ts";

export const OPENSEARCH_VERSION = "2.19.1";

const IMAGE = `lab/opensearch:${OPENSEARCH_VERSION}`;
const HTTP_PORT = 9200;
const NOBODY = 65_534;

/**
 * OpenSearch does not start on a network with under 65,535 open files, which a container's root may be unable to allow.
 * It needs a few hundred here, and skips the check on a JVM that does not tell the limit.
 */
async function openFilesPatch(): Promise<string> {
  const folder = await cached("open-files-patch", async (into) => {
    const source = "src/UnixOperatingSystemMXBean.java";
    await mkdir(join(into, "src"));
    await writeFile(
      join(into, source),
      "package com.sun.management; public interface UnixOperatingSystemMXBean extends OperatingSystemMXBean {}",
    );
    await run(join(await jdkHome(), "bin/javac"), ["--patch-module", "jdk.management=src", "-d", "classes", source], {
      cwd: into,
    });
  });
  return join(folder, "classes");
}

/** OpenSearch's smallest distribution, from Maven. It has no security plugin. What the machine lacks is installed. */
export async function openSearchImage(): Promise<Image> {
  const name = `opensearch-${OPENSEARCH_VERSION}`;
  const folder = await cached(name, async (into) => {
    const artifact = `org.opensearch.distribution.integ-test-zip:opensearch:${OPENSEARCH_VERSION}:zip`;
    await mavenDependency(into, "copy", `-Dartifact=${artifact}`, "-DoutputDirectory=.");
    await run(join(await jdkHome(), "bin/jar"), ["xf", `${name}.zip`], { cwd: into });
  });
  return {
    name: IMAGE,
    files: { ...(await javaFiles()), "/opensearch": join(folder, name), "/open-files": await openFilesPatch() },
  };
}

function startScript({ name }: DatabaseOptions, addresses: readonly string[]): string {
  const java = [
    "-Xms256m -Xmx256m -XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Dlog4j2.disable.jmx=true",
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote --patch-module jdk.management=/open-files",
    "-Dopensearch.path.home=/opensearch -Dopensearch.path.conf=/tmp/config",
    "-Dopensearch.distribution.type=zip -Dopensearch.bundled_jdk=false",
  ];
  const settings = [
    "node.name=$HOSTNAME path.data=/data path.logs=/tmp network.host=0.0.0.0 network.publish_host=$(hostname -i)",
    `discovery.seed_hosts=${addresses.join()}`,
    `cluster.initial_cluster_manager_nodes=${addresses.map((_, ordinal) => `${name}-${ordinal}`).join()}`,
    // These would otherwise ask more of the machine's kernel settings and disk than a test should.
    "node.store.allow_mmap=false bootstrap.system_call_filter=false cluster.routing.allocation.disk.threshold_enabled=false",
  ];
  return [
    "cp -R /opensearch/config /tmp/config",
    `for setting in ${settings.join(" ")}; do set -- "$@" "-E$setting"; done`,
    `exec /jre/bin/java ${java.join(" ")} -cp '/opensearch/lib/*' org.opensearch.bootstrap.OpenSearch "$@"`,
  ].join("\n");
}

/** Starts a cluster of real OpenSearch, in which every member holds data and may be the master. */
export function startOpenSearch(lab: Lab, options: DatabaseOptions): Promise<Database> {
  const volumeMounts = [{ name: "data", mountPath: "/data" }];
  return startDatabase(lab, options, {
    clientPort: HTTP_PORT,
    peerPort: 9300,
    podSpec: (addresses) => ({
      initContainers: [{ name: "own", image: IMAGE, command: ["chown", String(NOBODY), "/data"], volumeMounts }],
      containers: [
        {
          name: "opensearch",
          image: IMAGE,
          command: ["sh", "-c", startScript(options, addresses)],
          securityContext: { runAsUser: NOBODY },
          volumeMounts,
          readinessProbe: { httpGet: { path: "/", port: HTTP_PORT }, periodSeconds: 1, timeoutSeconds: 5 },
        },
      ],
    }),
  });
}
