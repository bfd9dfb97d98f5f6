import { controlPlanePrograms, type Program, realNodePrograms } from "./catalogue.ts";
import { howToGet, planInstall } from "./install-plan.ts";
import { installers } from "./installers.ts";
import { findProgram } from "./program-path.ts";
import { whyNoRealNodes } from "./real-node-support.ts";

export interface EnsureOptions {
  /** Default: real where real nodes can run, otherwise simulated. */
  kind?: "real" | "simulated";
  /** Programs beyond what that kind of lab needs, such as helm. */
  also?: readonly Program[];
  /** Default: standard error. */
  log?: (line: string) => void;
}

let previous: Promise<unknown> = Promise.resolve();

/** Installs the programs that a lab needs and the machine lacks. It says nothing when none is missing. */
export function ensurePrograms(options: EnsureOptions = {}): Promise<void> {
  // One at a time, or two labs that start together would install into the same folders.
  const done = previous.then(() => installMissing(options));
  previous = done.catch(() => {});
  return done;
}

async function installMissing(options: EnsureOptions): Promise<void> {
  const { kind = whyNoRealNodes() ? "simulated" : "real", also = [], log = console.error } = options;
  const needed = new Set([...controlPlanePrograms, ...(kind === "real" ? realNodePrograms : []), ...also]);
  const missing = [...needed].filter((program) => !findProgram(program));
  if (missing.length === 0) return;

  const plan = planInstall(missing, {
    root: process.getuid?.() === 0,
    apt: Boolean(findProgram("apt-get") && findProgram("dpkg")),
    micromamba: Boolean(findProgram("micromamba")),
  });
  log("The lab needs programs that are not on PATH. It will install:");
  for (const step of plan) log(`  ${step.programs.join(", ")}: ${installers[step.method].describe(step.package)}`);

  for (const [index, step] of plan.entries()) {
    const label = `[${index + 1}/${plan.length}] ${step.package}`;
    const start = performance.now();
    const elapsed = () => `${Math.round((performance.now() - start) / 1000)} s`;
    log(`${label}: installing`);
    const progress = setInterval(() => log(`${label}: still installing (${elapsed()})`), 5000);
    try {
      await installers[step.method].install(step.package);
      const absent = step.programs.filter((program) => !findProgram(program));
      if (absent.length > 0) throw new Error(`the package has no ${absent.join(", ")}`);
    } catch (cause) {
      const lines = [`Could not install ${step.package}: ${String(cause)}`, ...step.programs.map(howToGet)];
      throw new Error(lines.join("\n  "), { cause });
    } finally {
      clearInterval(progress);
    }
    log(`${label}: done (${elapsed()})`);
  }
}
