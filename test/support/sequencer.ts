import { BaseSequencer } from "vitest/node";

/** Deals the files that need no lab out between those that do, so that one worker runs them while the other has a lab. */
export class BetweenLabs extends BaseSequencer {
  async sort(files) {
    const { labs = [], others = [] } = Object.groupBy(await super.sort(files), ({ project }) =>
      project.name === "lab" ? "labs" : "others",
    );
    if (labs.length === 0) return others;
    return labs.flatMap((lab, place) => [lab, ...others.filter((_, index) => index % labs.length === place)]);
  }
}
