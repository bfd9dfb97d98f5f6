import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["{apps,libs}/*/src/**/*.test.ts", "scripts/**/*.test.ts"],
          testTimeout: 30_000,
        },
      },
      {
        test: {
          name: "lab",
          include: ["test/**/*.test.ts"],
          exclude: ["test/databases/**"],
          // Each file starts a cluster of its own, and a small machine holds one at a time.
          fileParallelism: false,
          globalSetup: "test/support/install.ts",
          sequence: { groupOrder: 1 },
          testTimeout: 240_000,
          hookTimeout: 240_000,
          expect: { poll: { timeout: 90_000, interval: 100 } },
        },
      },
      {
        test: {
          name: "databases",
          include: ["test/databases/*.test.ts"],
          fileParallelism: false,
          globalSetup: "test/databases/install.ts",
          sequence: { groupOrder: 2 },
          testTimeout: 600_000,
          hookTimeout: 600_000,
          expect: { poll: { timeout: 240_000, interval: 250 } },
        },
      },
    ],
  },
});
