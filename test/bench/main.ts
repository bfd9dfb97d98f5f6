// npm run bench -- [--runs N] [name...]. To add a benchmark, write a file that exports one, and list it here.
import { availableParallelism, cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { type Benchmark, type Figure, missesTarget, table } from "./figures.ts";
import { takeover } from "./takeover.ts";

const BENCHMARKS = new Map<string, Benchmark>([["takeover", takeover]]);

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  options: { runs: { type: "string", default: "9" } },
  allowPositionals: true,
});
if (!/^[1-9]\d*$/.test(values.runs)) refuse(`--runs: expected a whole number above 0, got "${values.runs}"`);
const known = [...BENCHMARKS.keys()];
const chosen = (positionals.length > 0 ? positionals : known).map(
  (name) => BENCHMARKS.get(name) ?? refuse(`There is no benchmark "${name}". Choose from: ${known.join(", ")}`),
);

const figures: Figure[] = [];
for (const benchmark of chosen) figures.push(...(await benchmark(Number(values.runs))));
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
console.log(`${table(figures)}\n\nNode ${process.versions.node}, ${machine}`);
process.exitCode = figures.some(missesTarget) ? 1 : 0;
