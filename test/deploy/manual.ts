import { readFileSync } from "node:fs";
import { CHECKOUT } from "./chart.ts";

/** The first fenced block of a language under a heading of docs/operations.md. */
export const example = (heading, language) => {
  const section = readFileSync(`${CHECKOUT}/docs/operations.md`, "utf8").split(`# ${heading}\n`)[1];
  const block = section?.split(`\`\`\`${language}\n`)[1]?.split("```")[0];
  if (!block) throw new Error(`docs/operations.md has no ${language} example under "${heading}".`);
  return block;
};
