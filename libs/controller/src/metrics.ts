import * as Effect from "effect/Effect";
import * as Metric from "effect/Metric";

type Labels = Readonly<Record<string, string>>;

/** Makes a counter, and gives the function that adds to it. */
export const counter = (name: string, description: string) => {
  const metric = Metric.counter(name, { description, incremental: true });
  return (labels: Labels = {}, amount = 1): Effect.Effect<void> =>
    Metric.update(Metric.withAttributes(metric, labels), amount);
};

/** Makes a gauge, and gives the function that sets it. */
export const gauge = (name: string, description: string) => {
  const metric = Metric.gauge(name, { description });
  return (value: number, labels: Labels = {}): Effect.Effect<void> =>
    Metric.update(Metric.withAttributes(metric, labels), value);
};

/** Makes a histogram of seconds, from a millisecond to about an hour, and gives the function that adds to it. */
export const secondsHistogram = (name: string, description: string) => {
  const boundaries = Metric.exponentialBoundaries({ start: 0.001, factor: 4, count: 13 });
  const metric = Metric.histogram(name, { description, boundaries });
  return (seconds: number, labels: Labels = {}): Effect.Effect<void> =>
    Metric.update(Metric.withAttributes(metric, labels), seconds);
};

const residentMemory = gauge("process_resident_memory_bytes", "Resident memory.");
const cpuSeconds = Metric.counter("process_cpu_seconds_total", { description: "User and system CPU time." });

export const sampleProcess: Effect.Effect<void> = Effect.gen(function* () {
  const { user, system } = process.cpuUsage();
  const { count } = yield* Metric.value(cpuSeconds);
  yield* Metric.update(cpuSeconds, (user + system) / 1e6 - count);
  yield* residentMemory(process.memoryUsage.rss());
});
