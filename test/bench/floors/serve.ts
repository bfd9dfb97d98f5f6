import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { type Api, createApi } from "@windlass/lab/api";
import { parse } from "yaml";

/** Does each job that comes as a line of JSON. It prints a line when it is ready, and one after each job. */
export async function serve(perform: (api: Api, job) => Promise<void>): Promise<void> {
  const { clusters, users } = parse(readFileSync(process.env.KUBECONFIG, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const api = createApi({ server, ca: atob(ca), token: users[0].user.token }, "floor");
  console.log("ready");
  for await (const line of createInterface({ input: process.stdin })) {
    await perform(api, JSON.parse(line));
    console.log("done");
  }
}
