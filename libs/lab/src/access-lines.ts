import type { Lab } from "./lab.ts";
import { programPath } from "./program-path.ts";

const quote = (word: string) => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** The lines that tell a user how to reach a running lab from another terminal. */
export function accessLines(lab: Pick<Lab, "kubeconfig" | "natsUrl" | "folder">): string[] {
  return [
    "The lab stays up until you press Ctrl-C. To reach it from another terminal:",
    `  export KUBECONFIG=${quote(lab.kubeconfig)} NATS_URL=${lab.natsUrl}`,
    `  ${quote(programPath("kubectl"))} get nodes,pods`,
    `Its logs are in ${lab.folder}.`,
  ];
}
