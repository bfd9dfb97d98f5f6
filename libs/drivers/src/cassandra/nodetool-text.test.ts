import { expect, it } from "vitest";
import { parseHostId, parseReplication, parseStatus } from "./nodetool-text.ts";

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
