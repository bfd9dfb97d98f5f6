import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ringOfEndpoints } from "./endpoints.ts";
import { parseHostId, parseReplication, parseStatus, parseVersion } from "./nodetool-text.ts";
import { TAIL_BYTES } from "./nodetool.ts";

const id = (digit) => "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx".replaceAll("x", digit);

it("reads every node of a status, with its datacenter", () => {
  const text = [
    "Datacenter: east 1",
    "--  Address   Load      Tokens  Owns  Host ID  Rack",
    `UN  10.0.0.1  1.5 KiB   16      ?     ${id(1)}  r1`,
    `DL  10.0.0.2  ?         16      ?     ${id(2)}  r1`,
    "Datacenter: west",
    "UJ  fd00::3   12 bytes  16      ?     null  r1",
  ];
  expect(parseStatus(text.join("\n"))).toEqual([
    { hostId: id(1), state: "Normal", alive: true, datacenter: "east 1", bytes: 1536 },
    { hostId: id(2), state: "Leaving", alive: false, datacenter: "east 1" },
    { state: "Joining", alive: true, datacenter: "west", bytes: 12 },
  ]);
});

it("takes the host id from its own line only", () => {
  expect([`Schema: ${id(1)}\nID  : ${id(2)}`, `Schema: ${id(1)}`].map(parseHostId)).toEqual([id(2), undefined]);
});

it("keeps a keyspace whose replication it cannot read", () => {
  const text = "Keyspaces:\n\tshop -> Replication class: NetworkTopologyStrategy {east 1=3, west=2}\n\todd -> ?\n";
  expect(Object.fromEntries(parseReplication(text))).toEqual({
    shop: { class: "NetworkTopologyStrategy", "east 1": "3", west: "2" },
    odd: { class: "" },
  });
});

describe("on any input", () => {
  const ID = "11111111-2222-3333-4444-555555555555";
  const PIECES = [
    ID,
    "UN  ",
    "DL ",
    "\n",
    "\r\n",
    " ",
    "\t",
    "Datacenter: ",
    "ID : ",
    "ReleaseVersion: ",
    "1,5",
    " KiB ",
    "a -> ",
    "Replication class: S {",
    "=",
    ", ",
    "}",
    "__proto__",
  ];
  const noise = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 20 });

  it("finds a node's line among any others, and makes up no id", () => {
    fc.assert(
      fc.property(noise, noise, (before, after) => {
        const entries = parseStatus(`${before}\nDatacenter: east\nDN  10.0.0.1  2 KiB  16  ?  ${ID}  r\n${after}`);
        expect(entries).toContainEqual({ hostId: ID, state: "Normal", alive: false, datacenter: "east", bytes: 2048 });
        for (const { hostId = ID, bytes = 0 } of entries) expect([hostId, bytes >= 0]).toEqual([ID, true]);
        expect(parseHostId(before) ?? ID).toBe(ID);
        expect(parseVersion(before) ?? "1").toMatch(/^\S{1,128}$/);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  it("finds a keyspace's line among any others", () => {
    fc.assert(
      fc.property(noise, (before) => {
        const text = `${before}\n\tshop -> Replication class: Simple {replication_factor=3}\n`;
        expect(parseReplication(text).get("shop")).toEqual({ class: "Simple", replication_factor: "3" });
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  // A pattern that takes time in the square of its input would not end on these.
  it.each(["\n", " ", "1", " 1", "a"])("reads the longest output of %j", (piece) => {
    const text = `UN  x${piece.repeat(TAIL_BYTES / 4 / piece.length)}`;
    expect([parseStatus(text).length, parseReplication(text).size, parseHostId(text)]).toEqual([1, 0, undefined]);
  });

  it("takes a gossip entry for alive only on its word, and its load only as a count", () => {
    const value = fc.oneof(
      fc.string(),
      fc.constantFrom("true", "NORMAL,1", "shutdown,true", "constructor", "1e400", "-1", "1.5E9"),
    );
    const keys = fc.constantFrom("STATUS", "IS_ALIVE", "LOAD", "HOST_ID", "IS_LOCAL");
    fc.assert(
      fc.property(fc.dictionary(keys, value), (endpoint) => {
        const [{ alive, state, bytes = 0 }] = ringOfEndpoints([endpoint], "127.0.0.1").entries;
        expect(!alive || endpoint.IS_ALIVE === "true").toBe(true);
        expect(state).toBe(/^(NORMAL|shutdown),/.test(endpoint.STATUS) ? "Normal" : "Other");
        expect(Number.isSafeInteger(bytes) && bytes >= 0).toBe(true);
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});
