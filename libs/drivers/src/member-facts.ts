import type { DataHeld } from "@windlass/api/pilot";
import { textBytes } from "@windlass/api/size";

/** As in a heartbeat. */
export const MAX_FACT_BYTES = 128;

interface Facts {
  readonly version?: string;
  readonly memberId?: string;
}

/** Why what a database says of itself cannot go on record. An id is never cut, since two could then become one. */
export const factsProblem = (facts: Facts): string | undefined => {
  const long = (["version", "memberId"] as const).find((key) => textBytes(facts[key] ?? "") > MAX_FACT_BYTES);
  return long && `${long}: the member reports one of over ${MAX_FACT_BYTES} bytes`;
};

/** A figure that is no count is unknown. The API server would refuse the whole status for it. */
export const soundFigures = (data: DataHeld | undefined): DataHeld | undefined =>
  data && Object.fromEntries(Object.entries(data).filter(([, figure]) => Number.isSafeInteger(figure) && figure >= 0));
