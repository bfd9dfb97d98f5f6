import { ownerOf } from "@windlass/controller/sharding";
import { waitFor } from "@windlass/lab/wait-for";

export const gaugeOf = async (replica, name) => {
  const text = await (await replica.probe("/metrics")).text();
  return Number(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, "m").exec(text)?.[1]);
};

/** The replicas of one service. `start` starts one more. */
export const makeFleet = (start) => {
  const fleet = {
    replicas: [],

    /** Waits until each replica knows of all the others, and of no more. */
    agree: () =>
      waitFor("the replicas to agree on who is there", async () => {
        const seen = await Promise.all(fleet.replicas.map((replica) => gaugeOf(replica, "windlass_replicas")));
        return seen.every((count) => count === seen.length);
      }),

    async growTo(count) {
      fleet.replicas.push(...(await Promise.all(Array.from({ length: count - fleet.replicas.length }, () => start()))));
      await fleet.agree();
      return fleet.replicas;
    },

    /** A name that puts an object of the namespace into the replica's share. */
    nameFor({ replica }, namespace, stem) {
      const ids = fleet.replicas.map((each) => each.replica);
      for (let index = 0; ; index++) {
        if (ownerOf(`${namespace}/${stem}-${index}`, ids) === replica) return `${stem}-${index}`;
      }
    },

    /** Gives the exit code. */
    stop(replica, signal) {
      fleet.replicas = fleet.replicas.filter((each) => each !== replica);
      return replica.stop(signal);
    },

    /** Stops a replica's process until the function that it gives is called. */
    freeze(replica) {
      void fleet.stop(replica, "SIGSTOP");
      return async () => {
        replica.child.kill("SIGCONT");
        await fleet.growTo(fleet.replicas.push(replica));
      };
    },
  };
  return fleet;
};
