import fc from "fast-check";
import { expect, it } from "vitest";
import { MAX_KUBECONFIG_BYTES, safeKubeconfig } from "./kubeconfig.ts";

const GOOD = `current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: u, user: {token: SECRET}}]
`;

it("refuses a damaged kubeconfig without quoting it, or gives one with nothing but a server and a login", () => {
  const piece = fc.constantFrom(
    "",
    "{",
    "]",
    ": ",
    ", ",
    "\n",
    "&a ",
    "*a",
    '"',
    "<<: ",
    "exec: {}, ",
    "proxy-url: x, ",
    "!!set ",
    "#",
  );
  const edits = fc.array(fc.tuple(fc.nat(GOOD.length), fc.nat(2), piece), { maxLength: 3 });
  fc.assert(
    fc.property(edits, (all) => {
      const result = safeKubeconfig(
        all.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), GOOD),
      );
      if (typeof result !== "string") return /^the kubeconfig is refused: (?!.*SECRET)/.test(result.message);
      const { clusters, users } = JSON.parse(result);
      return /^server(,token)?$/.test(Object.keys({ ...clusters[0].cluster, ...users[0].user }).join());
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("refuses one that is too long or too deep", () => {
  expect(safeKubeconfig(GOOD.padEnd(MAX_KUBECONFIG_BYTES + 1)).message).toMatch(/over 131072 bytes/);
  expect(safeKubeconfig("[".repeat(20_000)).message).toMatch(/not a YAML mapping/);
});
