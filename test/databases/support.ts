import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { until } from "../support/objects.ts";

export const namespace = "default";

const examplePath = (name) => fileURLToPath(new URL(`../../deploy/examples/${name}.yaml`, import.meta.url));

export const enrol = (lab, set, example) =>
  lab.kubectl("patch", "statefulset", set, "--patch-file", examplePath(example));

/** Applies an example, and gives its last object. */
export const applyExample = async (api, name) => (await api.apply(await readFile(examplePath(name), "utf8"))).at(-1);

/** Like `until`, with the patience that JVMs on two cores need. */
export const eventually = (api, object, check) => until(api, object, check, { timeoutMs: 300_000 });

export const ended = async (api, task) => (await eventually(api, task, ({ status }) => status?.completionTime)).status;

/** Reads again and again, from whichever member answers. `stop` gives the count, and why each failed round failed. */
export const keepReading = (ports, read) => {
  const failures = [];
  let [rounds, isStopped] = [0, false];
  const done = (async () => {
    for (; !isStopped; rounds++) {
      const errors = [];
      for (const port of ports) {
        const error = await read(port, rounds).then(() => undefined, String);
        if (!error) break;
        errors.push(error);
      }
      if (errors.length === ports.length) failures.push(errors);
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  })();
  return {
    stop: async () => {
      isStopped = true;
      await done;
      return { rounds, failures };
    },
  };
};
