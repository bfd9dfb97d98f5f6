import { hash } from "node:crypto";

/** Rendezvous hashing: adding or removing one of N replicas moves about 1/N of the keys, and no others. */
export const ownerOf = (key: string, replicas: ReadonlyArray<string>): string | undefined => {
  if (replicas.length === 1) return replicas[0];
  let best: { readonly id: string; readonly score: string } | undefined;
  for (const id of replicas) {
    const score = hash("sha256", `${id}\n${key}`);
    if (!best || score > best.score) best = { id, score };
  }
  return best?.id;
};
