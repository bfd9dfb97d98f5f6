/** One line of the report. */
export interface Figure {
  readonly name: string;
  readonly unit: string;
  readonly samples: readonly number[];
  /** What no sample should exceed. */
  readonly target?: number;
}

export type Benchmark = (runs: number) => Promise<Figure[]>;

const median = (samples: readonly number[]): number => {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
};

export const missesTarget = ({ samples, target = Infinity }: Figure): boolean => Math.max(...samples) > target;

/** A Markdown table. */
export const table = (figures: readonly Figure[]): string => {
  const rows = figures.map((figure) => {
    const { name, unit, samples, target } = figure;
    const amount = (value: number) => `${Math.round(value)} ${unit}`;
    const goal = target === undefined ? "" : amount(target) + (missesTarget(figure) ? " (missed)" : "");
    return [name, ...[median(samples), Math.min(...samples), Math.max(...samples)].map(amount), samples.length, goal];
  });
  const head = ["Measure", "Median", "Least", "Most", "Runs", "Target"];
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
};
