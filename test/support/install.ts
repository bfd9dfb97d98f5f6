import { freePort } from "@windlass/lab/free-port";
import { ensurePrograms } from "@windlass/lab/programs";

let labTurnPort;

/** Installs what the lab lacks before any test runs, where its progress can be seen. */
export default async (project) => {
  await ensurePrograms({ also: ["helm"] });
  project.vitest.provide("labTurnPort", (labTurnPort ??= await freePort()));
};
