import { isDeepStrictEqual } from "node:util";

type Fields = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const diff = (before: Fields, after: Fields): Fields | undefined => {
  const changes: Array<[string, unknown]> = Object.keys(before)
    .filter((key) => !Object.hasOwn(after, key))
    .map((key) => [key, null]);
  for (const [key, value] of Object.entries(after)) {
    const old = Object.hasOwn(before, key) ? before[key] : undefined;
    const change =
      isFields(old) && isFields(value) ? diff(old, value) : isDeepStrictEqual(old, value) ? undefined : value;
    if (change !== undefined) changes.push([key, change]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
};

const asJson = (value: object): Fields => JSON.parse(JSON.stringify(value)) as Fields;

/** The smallest JSON merge patch from `before` to `after`, or undefined when they are the same as JSON. */
export const mergePatch = (before: object, after: object): Fields | undefined => diff(asJson(before), asJson(after));
