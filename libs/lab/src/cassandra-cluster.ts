import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Database, type DatabaseOptions, startDatabase } from "./database-set.ts";
import type { Image } from "./images.ts";
import { cached, javaFiles, mavenDependency } from "./java.ts";
import type { Lab } from "./lab.ts";

export const CASSANDRA_VERSION = "5.0.4";

const IMAGE = `lab/cassandra:${CASSANDRA_VERSION}`;
const CQL_PORT = 9042;
const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId><artifactId>cassandra</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId><version>${CASSANDRA_VERSION}</version>
    </dependency>
  </dependencies>
</project>`;

/** Apache Cassandra from Maven, with `nodetool`. What the machine lacks is installed. */
export async function cassandraImage(): Promise<Image> {
  const folder = await cached(`cassandra-${CASSANDRA_VERSION}`, async (into) => {
    await writeFile(join(into, "pom.xml"), POM);
    await mavenDependency(into, "copy-dependencies", "-DoutputDirectory=lib", "-DincludeScope=runtime");
  });
  const script = fileURLToPath(new URL("cassandra.sh", import.meta.url));
  const own = { "/cassandra/lib": join(folder, "lib"), "/bin/cassandra": script, "/bin/nodetool": script };
  return { name: IMAGE, files: { ...(await javaFiles()), ...own }, command: ["cassandra"] };
}

/** Starts a ring of real Cassandra. `jmxSecret` names a Secret with the `username` and `password` that JMX demands. */
export function startCassandra(lab: Lab, options: DatabaseOptions & { jmxSecret: string }): Promise<Database> {
  const fromSecret = (name: string, key: string) => ({
    name,
    valueFrom: { secretKeyRef: { name: options.jmxSecret, key } },
  });
  return startDatabase(lab, options, {
    clientPort: CQL_PORT,
    peerPort: 7000,
    podSpec: (addresses) => ({
      containers: [
        {
          name: "cassandra",
          image: IMAGE,
          env: [
            { name: "ADDRESSES", value: addresses.join() },
            fromSecret("JMX_USERNAME", "username"),
            fromSecret("JMX_PASSWORD", "password"),
          ],
          volumeMounts: [{ name: "data", mountPath: "/data" }],
          readinessProbe: { tcpSocket: { port: CQL_PORT }, periodSeconds: 1, timeoutSeconds: 5 },
        },
      ],
    }),
  });
}
