import { parseDuration } from "@windlass/api/duration";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";

export class SettingsError extends Data.TaggedError("SettingsError")<{ readonly message: string }> {}

/** One environment variable. `parse` gives undefined for a text that is not what `expected` says. */
export interface Setting<A> {
  readonly name: string;
  readonly fallback: A;
  readonly expected: string;
  readonly parse: (text: string) => A | undefined;
  /** Another variable, which is read when this one is unset. */
  readonly alias?: Setting<A>;
}

export const integerSetting = (name: string, fallback: number, min: number, max: number): Setting<number> => ({
  name,
  fallback,
  expected: `a whole number from ${min} to ${max}`,
  parse: (text) => (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined),
});

/** Gives milliseconds. `fallback` and `min` are written as a user would write them. */
export const durationSetting = (name: string, fallback: string, min: string): Setting<number> => ({
  name,
  fallback: parseDuration(fallback) ?? 0,
  expected: `a duration of at least ${min}, such as ${fallback}`,
  parse: (text) => {
    const ms = parseDuration(text);
    return ms !== undefined && ms >= (parseDuration(min) ?? 0) ? ms : undefined;
  },
});

export const choiceSetting = <const A extends string>(
  name: string,
  fallback: A,
  choices: ReadonlyArray<A>,
): Setting<A> => ({
  name,
  fallback,
  expected: `one of ${choices.join(", ")}`,
  parse: (text) => choices.find((choice) => choice.toLowerCase() === text.toLowerCase()),
});

export const booleanSetting = (name: string, fallback: boolean): Setting<boolean> => ({
  name,
  fallback,
  expected: "true or false",
  parse: (text) => (/^(true|1)$/i.test(text) ? true : /^(false|0)$/i.test(text) ? false : undefined),
});

const isNamespace = (text: string): boolean => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text);

export const namespaceSetting = (name: string): Setting<string> => ({
  name,
  fallback: "",
  expected: "the name of a namespace",
  parse: (text) => (isNamespace(text) ? text : undefined),
});

export const namespacesSetting = (name: string): Setting<ReadonlyArray<string>> => ({
  name,
  fallback: [],
  expected: "names of namespaces with commas between",
  parse: (text) => {
    const names = [...new Set(text.split(/[\s,]+/).filter(Boolean))];
    return names.length > 0 && names.every(isNamespace) ? names : undefined;
  },
});

export type Values<Table> = { readonly [K in keyof Table]: Table[K] extends Setting<infer A> ? A : never };

/** Reads a table of settings, and names every bad one at once. An empty variable counts as unset. */
export const readSettings = <Table extends Readonly<Record<string, Setting<unknown>>>>(
  table: Table,
  env: Readonly<Record<string, string | undefined>> = process.env,
): Effect.Effect<Values<Table>, SettingsError> => {
  const problems: Array<string> = [];
  const values = Object.entries(table).map(([key, own]) => {
    const { name, fallback, expected, parse } = own.alias && !env[own.name]?.trim() ? own.alias : own;
    const text = env[name]?.trim();
    const value = text ? parse(text) : fallback;
    if (text && value === undefined) problems.push(`${name}: expected ${expected}, got ${JSON.stringify(text)}`);
    return [key, value];
  });
  return problems.length > 0
    ? Effect.fail(new SettingsError({ message: problems.join("; ") }))
    : Effect.succeed(Object.fromEntries(values) as Values<Table>);
};
