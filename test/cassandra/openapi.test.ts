import { existsSync, readFileSync } from "node:fs";
import { apiCallOf } from "@windlass/drivers/cassandra/api-calls";
import { OPERATIONS } from "@windlass/drivers/cassandra/operation";
import { FEATURES, ManagementApiStandIn } from "@windlass/lab/management-api";
import { describe, expect, it } from "vitest";

const FILE = `${process.env.WINDLASS_UPSTREAM_DIR}/management-api/openapi.json`;

/** Where the server is known to differ from its file. */
const REPAIR_BODY = { keyspace_name: { type: "string" }, tables: { type: "array" }, full: { type: "boolean" } };
const SENT_AS_STRINGS = ["submit_time", "end_time"];

const args = {
  keyspace_name: "shop",
  tables: ["orders"],
  jobs: 2,
  source_datacenter: "dc2",
  granularity: "CELL",
  start_token: "1",
  end_token: "2",
  new_tokens: { a: "3" },
};
const typeOf = (value) => (Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value);

describe.skipIf(!existsSync(FILE))("the management API's OpenAPI file (needs WINDLASS_UPSTREAM_DIR)", () => {
  const { paths, components } = existsSync(FILE) ? JSON.parse(readFileSync(FILE, "utf8")) : {};

  /** Makes a request of the stand-in, and checks it and the reply's code against the file. */
  const exchange = (standIn, method, url, body) => {
    const { pathname, searchParams } = new URL(url, "http://node");
    const { parameters = [], requestBody, responses } = paths[pathname][method.toLowerCase()];
    expect(parameters.map(({ name }) => name)).toEqual(expect.arrayContaining([...searchParams.keys()]));
    const reference = Object.values(requestBody?.content ?? {})[0]?.schema.$ref;
    const fields = pathname.endsWith("repair")
      ? REPAIR_BODY
      : components.schemas[reference?.split("/").at(-1)]?.properties;
    const sent = JSON.stringify(body) ?? "";
    for (const [key, value] of Object.entries(JSON.parse(sent || "{}")))
      expect([key, typeOf(value)]).toEqual([key, fields[key]?.type]);
    const reply = standIn.answer({ pod: "a", method, url, body: sent });
    expect(Object.keys(responses)).toContain(String(reply.status));
    return reply;
  };

  it.each(OPERATIONS)("has the calls of %s, and the stand-in's replies to them", (name) => {
    const calls = [FEATURES, []]
      .map((features) => apiCallOf({ name, args, podName: "a" }, features))
      .filter(({ path }) => path);
    expect(calls).not.toEqual([]);
    for (const { path, body } of calls) exchange(new ManagementApiStandIn(["a"]), "POST", path, body);
  });

  it("has the stand-in's features, job and other replies", () => {
    const standIn = new ManagementApiStandIn(["a"]);
    const get = (path) => JSON.parse(exchange(standIn, "GET", `/api/v0/${path}`).body);
    expect(components.schemas.FeatureSet.properties.features.items.enum.toSorted()).toEqual(
      get("metadata/versions/features").features.toSorted(),
    );
    const { body: id } = exchange(standIn, "POST", "/api/v1/ops/node/decommission?force=true");
    for (const [key, value] of Object.entries(get(`ops/executor/job?job_id=${id}`))) {
      expect(typeOf(value ?? "")).toBe(
        SENT_AS_STRINGS.includes(key) ? "string" : components.schemas.Job.properties[key].type,
      );
    }
    for (const path of [
      "metadata/endpoints",
      "ops/keyspace",
      "ops/keyspace/replication?keyspaceName=shop",
      "ops/executor/job?job_id=x",
    ])
      get(path);
  });
});
