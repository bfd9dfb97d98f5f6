import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Manifest, parseManifests } from "./parse.ts";

const MAX_MEBIBYTES = 4;

/** Windows PowerShell's `>` writes UTF-16 with a byte-order mark. */
const decode = (bytes: Buffer, file: string): string => {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  // A stray byte in a comment does no harm.
  const line = text.split("\n").findIndex((each) => /^[^#]*[\0\uFFFD]/u.test(each));
  if (line >= 0)
    throw new Error(`${file}:${line + 1}: not valid ${encoding.toUpperCase()} text; save the file as UTF-8`);
  return text;
};

const textOf = async (stream: AsyncIterable<Buffer>, file: string): Promise<string> => {
  const chunks: Array<Buffer> = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`${file}: larger than ${MAX_MEBIBYTES} MiB; split the file`);
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks), file);
};

const readStream = async (stream: AsyncIterable<Buffer>, file: string): Promise<Array<Manifest>> =>
  parseManifests(await textOf(stream, file), file);

const find = (path: string) =>
  stat(path).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`${path}: ${cause.code === "ENOENT" ? "no such file" : cause.message}`, { cause });
  });

/** The text of one file, or of standard input for `-`, and the name that errors give it. */
export const readText = async (path: string): Promise<{ readonly file: string; readonly source: string }> => {
  if (path === "-") return { file: "<stdin>", source: await textOf(process.stdin, "<stdin>") };
  if ((await find(path)).isDirectory()) throw new Error(`${path}: is a folder; name one file`);
  return { file: path, source: await textOf(createReadStream(path), path) };
};

/** Reads what `-f` names: a file, a folder's YAML and JSON files, or `-` for standard input. */
export const readManifests = async (path: string): Promise<Array<Manifest>> => {
  if (path === "-") return readStream(process.stdin, "<stdin>");
  const found = await find(path);
  if (!found.isDirectory()) return readStream(createReadStream(path), path);
  const manifests: Array<Manifest> = [];
  for (const name of (await readdir(path)).filter((each) => /\.(ya?ml|json)$/i.test(each)).toSorted()) {
    manifests.push(...(await readStream(createReadStream(join(path, name)), join(path, name))));
  }
  return manifests;
};
