import { type ApiRequest, writeVerbs } from "@windlass/lab/audit";
import type { Lab } from "@windlass/lab/lab";
import type { Contender } from "./contenders.ts";
import type { Figures } from "./results.ts";
import { controlPlaneOf, cpuMs, machineTicks, peakMiB, sum } from "./usage.ts";

/** The size of all that etcd has been given to store. Each write counts with the whole object, whoever made it. */
async function storedBytes(lab: Lab): Promise<number> {
  const flag = "--listen-client-urls=";
  const url = controlPlaneOf(lab.folder).flatMap(({ argv }) => argv.filter((arg) => arg.startsWith(flag)))[0];
  const metrics = await (await fetch(`${url.slice(flag.length)}/metrics`)).text();
  return Number(/^etcd_debugging_mvcc_total_put_size_in_bytes (\S+)$/m.exec(metrics)?.[1]);
}

export const isWrite = ({ verb }): boolean => writeVerbs.includes(verb);

/** How often each kind of request is made in a step, and how long the API server takes to answer it. */
function byKind(requests: readonly ApiRequest[], steps: number): Figures["calls"] {
  const kindOf = ({ verb, resource, subresource }: ApiRequest) =>
    `${verb} ${[resource, subresource].filter(Boolean).join("/")}`;
  const answered = requests.filter(({ verb, resource }) => resource && verb !== "watch");
  return [...Map.groupBy(answered, kindOf)].map(([kind, own]) => ({
    kind,
    perStep: own.length / steps,
    meanMs: sum(own.map(({ time, ended }) => ended.getTime() - time.getTime())) / own.length,
  }));
}

/** Times `work`, and says what each of its steps has cost the contender, the control plane and etcd. */
export async function meter(lab: Lab, contender: Contender, steps: number, work: () => Promise<unknown>) {
  const planePids = controlPlaneOf(lab.folder).map(({ pid }) => pid);
  const read = async () => ({
    own: contender.pids.map(cpuMs),
    plane: sum(planePids.map(cpuMs)),
    ...machineTicks(),
    stored: await storedBytes(lab),
  });
  const before = await read();
  const since = new Date();
  const began = performance.now();
  await work();
  const ms = performance.now() - began;
  const after = await read();
  const own = after.own.map((total, index) => total - before.own[index]);
  const figures: Figures = {
    seconds: ms / 1000,
    msPerStep: ms / steps,
    storedKiB: (after.stored - before.stored) / 1024 / steps,
    planeCpuMs: (after.plane - before.plane) / steps,
    stolenPercent: (100 * (after.stolen - before.stolen)) / (after.all - before.all),
  };
  // The native collector is a part of the control plane, and its requests are not in the audit log.
  if (contender.pids.length === 0) return figures;
  const requests = await lab.requests({ userAgent: contender.userAgent, since });
  return {
    ...figures,
    requests: requests.length / steps,
    writes: requests.filter(isWrite).length / steps,
    calls: byKind(requests, steps),
    cpuMs: sum(own) / steps,
    peakMiB: Math.max(...contender.pids.map(peakMiB)),
    ...(contender.replicas > 1 && { busiestPercent: (100 * Math.max(...own)) / sum(own) }),
  };
}
