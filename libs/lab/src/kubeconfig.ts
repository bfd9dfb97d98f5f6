import { writeFile } from "node:fs/promises";

export interface Credentials {
  server: string;
  /** The certificate authority, as PEM. */
  ca: string;
  token: string;
}

/** Writes a kubeconfig that refers to no other file, and gives its path. */
export async function writeKubeconfig(path: string, credentials: Credentials, namespace = "default"): Promise<string> {
  const { server, ca, token } = credentials;
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "lab", cluster: { server, "certificate-authority-data": btoa(ca) } }],
    users: [{ name: "lab", user: { token } }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "lab", namespace } }],
    "current-context": "lab",
  };
  await writeFile(path, JSON.stringify(config, undefined, 2), { mode: 0o600 });
  return path;
}
