import { connect } from "node:net";

const LEVELS = { ONE: 1, QUORUM: 4, ALL: 5 } as const;
const [REQUEST_V4, ERROR, STARTUP, READY, QUERY] = [0x04, 0x00, 0x01, 0x02, 0x07];
const ROWS = 2;
const HEADER_BYTES = 9;
const TIMEOUT_MS = 60_000;

const number = (bytes: number, value: number): Buffer => {
  const buffer = Buffer.alloc(bytes);
  buffer.writeIntBE(value, 0, bytes);
  return buffer;
};
const sized = (bytes: number, data: Buffer): Buffer => Buffer.concat([number(bytes, data.length), data]);
const frame = (opcode: number, ...body: Buffer[]): Buffer =>
  Buffer.concat([Buffer.of(REQUEST_V4, 0, 0, 0, opcode), sized(4, Buffer.concat(body))]);

/** The rows of a result that was asked for without metadata. Every column is read as text. */
function rowsOf(body: Buffer): string[][] {
  if (body.readInt32BE(0) !== ROWS) return [];
  const [columns, count] = [body.readInt32BE(8), body.readInt32BE(12)];
  let at = 16;
  const cell = (): string => {
    const length = Math.max(body.readInt32BE(at), 0);
    at += 4 + length;
    return body.toString("utf8", at - length, at);
  };
  return Array.from({ length: count }, () => Array.from({ length: columns }, cell));
}

/** Runs one statement on a Cassandra node at a loopback port, over a connection of its own. */
export function cql(port: number, statement: string, level: keyof typeof LEVELS = "QUORUM"): Promise<string[][]> {
  return new Promise((resolve, reject) => {
    const socket = connect({ port, host: "127.0.0.1", timeout: TIMEOUT_MS });
    let received = Buffer.alloc(0);
    socket.write(frame(STARTUP, number(2, 1), sized(2, Buffer.from("CQL_VERSION")), sized(2, Buffer.from("3.0.0"))));
    socket.on("data", (chunk: Buffer) => {
      received = Buffer.concat([received, chunk]);
      if (received.length < HEADER_BYTES || received.length < HEADER_BYTES + received.readInt32BE(5)) return;
      const [flags = 0, opcode] = [received[1], received[4]];
      let body = received.subarray(HEADER_BYTES);
      received = Buffer.alloc(0);
      if (opcode === READY) {
        const skipMetadata = Buffer.of(0x02);
        socket.write(frame(QUERY, sized(4, Buffer.from(statement)), number(2, LEVELS[level]), skipMetadata));
        return;
      }
      const warnings = flags & 0x08 ? body.readUInt16BE(0) : undefined;
      if (warnings !== undefined) body = body.subarray(2);
      for (let left = warnings ?? 0; left > 0; left--) body = body.subarray(2 + body.readUInt16BE(0));
      if (opcode === ERROR) reject(new Error(`CQL error: ${body.toString("utf8", 6, 6 + body.readUInt16BE(4))}`));
      else resolve(rowsOf(body));
      socket.destroy();
    });
    socket.on("timeout", () => socket.destroy(new Error("no answer from Cassandra")));
    socket.on("error", reject).on("close", () => reject(new Error("Cassandra closed the connection")));
  });
}
