import type { JobArgs } from "@windlass/api/task-args";

export const OPERATIONS = [
  "cleanup",
  "rebuild",
  "upgradesstables",
  "flush",
  "garbagecollect",
  "scrub",
  "compact",
  "move",
  "tsreload",
  "repair",
] as const;
export type OperationName = (typeof OPERATIONS)[number];

/** One maintenance command on one node. An argument that is empty means the same as one that is left out. */
export interface Operation {
  readonly name: OperationName;
  readonly args: JobArgs;
  readonly podName: string;
}

const WITHOUT_KEYSPACE = new Set<OperationName>(["rebuild", "move", "tsreload"]);
const WITH_THREADS = new Set<OperationName>(["cleanup", "upgradesstables", "garbagecollect", "scrub"]);
const MAX_THREADS = 2 ** 31 - 1;
/** Decimal, or hexadecimal for a byte-ordered ring. */
const TOKEN = /^-?[\da-f]+$/i;

export const takesKeyspace = (name: OperationName): boolean => !WITHOUT_KEYSPACE.has(name);

/** A negative number, as in a CassandraTask, leaves it to the server. */
export const threadsOf = ({ name, args: { jobs } }: Operation): number | undefined =>
  WITH_THREADS.has(name) && jobs !== undefined && jobs >= 0 ? jobs : undefined;

export const newTokenOf = ({ args, podName }: Pick<Operation, "args" | "podName">): string | undefined =>
  Object.hasOwn(args.new_tokens ?? {}, podName) ? args.new_tokens?.[podName] : undefined;

const quote = (text: string): string => JSON.stringify(text.slice(0, 100));

/** The server takes a blank keyspace for all of them, and nodetool would take a leading dash for an option. */
const keyspaceProblem = ({ keyspace_name: keyspace, tables = [] }: JobArgs): string | undefined => {
  if (keyspace && !/^\w+$/.test(keyspace)) return `keyspace_name: ${quote(keyspace)} is not a keyspace's name`;
  if (!keyspace && tables.length > 0) return "tables: needs keyspace_name";
  const bad = tables.find((table) => !/^\w+(\.\w+)?$/.test(table));
  return bad === undefined ? undefined : `tables: ${quote(bad)} is not a table's name`;
};

const rangeProblem = (args: JobArgs): string | undefined => {
  const given = (["start_token", "end_token"] as const).filter((key) => args[key]);
  const bad = given.find((key) => !TOKEN.test(args[key] ?? ""));
  if (bad) return `${bad}: ${quote(args[bad] ?? "")} is not a token`;
  if (given.length > 0 && args.split_output) return "split_output: cannot be combined with a token range";
  return given.length === 1 ? `${given[0]}: needs the other end of the range too` : undefined;
};

const moveProblem = ({ new_tokens = {} }: JobArgs): string | undefined => {
  const moves = Object.entries(new_tokens);
  if (moves.length === 0) return "new_tokens: needs at least one pod";
  const bad = moves.find(([, token]) => !TOKEN.test(token));
  if (bad) return `new_tokens: ${quote(bad[1])}, for ${quote(bad[0])}, is not a token`;
  return new Set(Object.values(new_tokens)).size < moves.length ? "new_tokens: gives two pods one token" : undefined;
};

/** What is wrong with the arguments that a command reads, as `field: cause`. It ignores the others. */
export const operationProblem = (name: OperationName, args: JobArgs): string | undefined => {
  const threads = threadsOf({ name, args, podName: "" }) ?? 0;
  if (!Number.isInteger(threads) || threads > MAX_THREADS) return `jobs: must be a whole number up to ${MAX_THREADS}`;
  if (name === "move") return moveProblem(args);
  if (name === "rebuild" && /^[\s-]|\p{Cc}/u.test(args.source_datacenter ?? "")) {
    return `source_datacenter: ${quote(args.source_datacenter ?? "")} is not a datacenter's name`;
  }
  return (
    (takesKeyspace(name) ? keyspaceProblem(args) : undefined) ?? (name === "compact" ? rangeProblem(args) : undefined)
  );
};
