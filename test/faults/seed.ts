import { hash } from "node:crypto";

export const seed = Number(process.env.WINDLASS_FAULTS_SEED || 1);

/** A number from 0 up to 1. It depends on the seed and the label alone, so not on which tests run, or in what order. */
export const chance = (label) => hash("sha256", `${seed} ${label}`, "buffer").readUInt32BE() / 2 ** 32;

export const pick = (label, choices) => choices[Math.floor(chance(label) * choices.length)];
