import { catalogue, type Program, type Source } from "./catalogue.ts";

export interface Machine {
  root: boolean;
  apt: boolean;
  micromamba: boolean;
}

export interface Install {
  method: "apt" | "unpack" | "conda";
  package: string;
  programs: Program[];
}

function choose(source: Source, machine: Machine): Omit<Install, "programs"> | undefined {
  if (source.debian && machine.apt) {
    if (!source.machineWide) return { method: "unpack", package: source.debian };
    if (machine.root) return { method: "apt", package: source.debian };
  }
  return source.conda && machine.micromamba ? { method: "conda", package: source.conda } : undefined;
}

export function howToGet(program: Program): string {
  const source: Source = catalogue[program];
  const ways = [
    source.conda && `put micromamba on PATH, and the lab installs conda-forge's ${source.conda}`,
    source.debian && `install the Debian package ${source.debian}`,
    `take it from ${source.from} and put it on PATH`,
  ];
  return `${program}: ${ways.filter(Boolean).join("; or ")}`;
}

/** Decides how this machine gets each missing program. Throws, naming them all, if there are some it cannot get. */
export function planInstall(missing: readonly Program[], machine: Machine): Install[] {
  const installs: Install[] = [];
  const unavailable: Program[] = [];
  for (const program of missing) {
    const choice = choose(catalogue[program], machine);
    const planned = installs.find((each) => each.method === choice?.method && each.package === choice.package);
    if (planned) planned.programs.push(program);
    else if (choice) installs.push({ ...choice, programs: [program] });
    else unavailable.push(program);
  }
  if (unavailable.length > 0) {
    throw new Error(["The lab needs programs that it cannot install here.", ...unavailable.map(howToGet)].join("\n  "));
  }
  return installs;
}
