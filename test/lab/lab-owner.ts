// Starts a lab with something running in it, says so, and never stops it. It crashes on any input.
import { type LabKind, startLab } from "@windlass/lab/lab";

const kind = process.argv[2] as LabKind;
const lab = await startLab({ kind, nodes: 1, log: console.log });
lab.spawn("sh", ["-c", "sleep 600 & sleep 600"]);
await lab.kubectl("run", "idle", "--image", "lab/busybox:1");
await lab.kubectl("wait", "--for", "condition=Ready", "--timeout", "90s", "pod/idle");
process.stdin.on("data", () => {
  throw new Error("Crashing on request");
});
console.log("Running");
