import { PILOT_LABEL } from "@windlass/api/names";
import * as Result from "effect/Result";
import { cassandra, nodetool } from "./cassandra/drivers.ts";
import type { Driver, DriverFactory } from "./driver.ts";
import { elasticsearch } from "./elasticsearch/driver.ts";
import { exec, heartbeat, http, ready } from "./generic.ts";

const DRIVERS: ReadonlyMap<string, DriverFactory> = new Map(
  Object.entries({ ready, http, exec, heartbeat, cassandra, nodetool, elasticsearch }),
);

/** The driver that a workload's label names, with the settings of its annotation. */
export const makeDriver = (name: string, ...args: Parameters<DriverFactory>): Result.Result<Driver, string> =>
  DRIVERS.get(name)?.(...args) ??
  Result.fail(`${PILOT_LABEL}: ${JSON.stringify(name)} is not one of ${[...DRIVERS.keys()].join(", ")}`);
