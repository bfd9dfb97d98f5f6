import { generateKeyPairSync } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bridgeAddress } from "./network.ts";
import { programPath } from "./program-path.ts";
import { run } from "./run.ts";

const settings = `[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
subjectAltName = IP:127.0.0.1, IP:${bridgeAddress}, IP:10.96.0.1, DNS:localhost, DNS:kubernetes.default.svc
`;

/** Writes `ca.crt`, `server.crt`, `server.key` and `service-account.key` into the folder, and gives the first. */
export async function writeCertificates(folder: string): Promise<string> {
  for (const name of ["ca", "server", "service-account"]) {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    await writeFile(join(folder, `${name}.key`), privateKey.export({ type: "sec1", format: "pem" }), { mode: 0o600 });
  }
  await writeFile(join(folder, "openssl.cnf"), settings);
  for (const command of [
    "req -config openssl.cnf -new -x509 -sha256 -days 365 -extensions authority -subj /CN=lab-ca -key ca.key -out ca.crt",
    "req -config openssl.cnf -new -subj /CN=kube-apiserver -key server.key -out server.csr",
    "x509 -req -sha256 -days 365 -extfile openssl.cnf -extensions server -set_serial 2 -CA ca.crt -CAkey ca.key -in server.csr -out server.crt",
  ]) {
    await run(programPath("openssl"), command.split(" "), { cwd: folder });
  }
  return readFile(join(folder, "ca.crt"), "utf8");
}
