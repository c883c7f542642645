// Builds from a clean dist/: commands are found by file name, so a leftover file would be a leftover command.
import { spawnSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";

const STEPS = ["tsc", "vite build --config scripts/bundle-hook.config.mjs", "vite build web --logLevel warn"];

if (!process.env.COUNTERSIGN_SKIP_BUILD) {
  rmSync("dist", { recursive: true, force: true });
  const { status } = spawnSync(STEPS.join(" && "), { shell: true, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
  chmodSync("dist/cli/main.cjs", 0o755);
}
