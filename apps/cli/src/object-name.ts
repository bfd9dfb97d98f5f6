import { KINDS } from "@windlass/api/kinds";
import { Argument } from "effect/cli";

/** `type/name` or `type name`, as kubectl takes them. */
export const objectArgument = (description: string, min: number) =>
  Argument.String("type/name").pipe(Argument.withDescription(description), Argument.between(min, 2));

export const splitName = (words: ReadonlyArray<string>): { readonly type?: string; readonly name?: string } => {
  const parts = words.flatMap((word) => word.split("/"));
  if (parts.length > 2 || parts.includes(""))
    throw new Error(`${JSON.stringify(words.join(" "))}: expected type/name, such as task/bounce`);
  return { type: parts[0], name: parts[1] };
};

export const requireName = (words: ReadonlyArray<string>): { readonly type: string; readonly name: string } => {
  const { type, name } = splitName(words);
  if (!type || !name) throw new Error(`${type}: needs a name, as in ${type}/NAME`);
  return { type, name };
};

/** One of our kinds, from `task`, `Tasks` or `tasks.windlass.ops`. */
export const ourKind = (type: string) => {
  const word = type.toLowerCase().replace(/\.windlass\.ops$/, "");
  const found = KINDS.find(({ kind, plural }) => word === kind.toLowerCase() || word === plural);
  if (!found)
    throw new Error(`${JSON.stringify(type)} is not one of ${KINDS.map(({ kind }) => kind.toLowerCase()).join(", ")}`);
  return found;
};
