const FIRST_DELAY_MS = 10;
const MAX_DELAY_MS = 300_000;
const MIN_PATIENCE_MS = 5_000;
const MAX_PATIENCE_MS = 600_000;
const MIN_FAILURES = 3;

const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

/** The wait before the next look at work of this age. Its end is seen at most a fifth of its length late. */
export const pollDelayMs = (ageMs: number, maxMs = MAX_DELAY_MS): number => clamp(ageMs / 5, FIRST_DELAY_MS, maxMs);

/** An unbroken run of failed polls. */
export interface Outage {
  readonly failures: number;
  readonly lastedMs: number;
  /** How long the work had been under way when the outage began. */
  readonly investedMs: number;
}

/** The more work would be lost, the longer an outage is borne. */
export const isGivenUp = ({ failures, lastedMs, investedMs }: Outage): boolean =>
  failures >= MIN_FAILURES && lastedMs >= clamp(investedMs, MIN_PATIENCE_MS, MAX_PATIENCE_MS);
