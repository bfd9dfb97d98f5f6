// Preloaded into a service that runs with --expose-gc. On SIGUSR2 it prints what it holds after a full collection.
import { readdirSync } from "node:fs";

process.on("SIGUSR2", () => {
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const footprint = { heap: heapUsed + external, rss, descriptors: readdirSync("/dev/fd").length };
  console.error(JSON.stringify({ footprint }));
});
