import { extname } from "node:path";
import { fileURLToPath } from "node:url";

/** The path of one of the lab's own programs: its source, or its bundle when the lab runs from one. */
export const siblingProgram = (name: string): string =>
  fileURLToPath(new URL(name + extname(import.meta.url), import.meta.url));
