import { PILOT_LABEL } from "@windlass/api/names";
import * as Result from "effect/Result";
import type { Driver, DriverFactory } from "./driver.ts";
import { exec, heartbeat, http, ready } from "./generic.ts";

const DRIVERS: ReadonlyMap<string, DriverFactory> = new Map(Object.entries({ ready, http, exec, heartbeat }));

/** The driver that a workload's label names, with the settings of its annotation. */
export const makeDriver = (name: string, settings: string | undefined): Result.Result<Driver, string> =>
  DRIVERS.get(name)?.(settings) ??
  Result.fail(`${PILOT_LABEL}: ${JSON.stringify(name)} is not one of ${[...DRIVERS.keys()].join(", ")}`);
