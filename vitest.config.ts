import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/support/sequencer.ts";

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    setupFiles: "test/support/each-file.ts",
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // One more than the cores, as tests also wait for timers and disks.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    // Node loads these itself, once in each worker.
    server: { deps: { external: [/\/dist\//, /\/test\/support\/\w+\.js$/] } },
  },
});
