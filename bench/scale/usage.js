// What processes cost, by the system's own count. A running process is read from /proc, and so only on Linux.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { CLI } from "../support/gate.js";

const REPORT_AT_EXIT = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

export function peakMiB(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** Of all its threads, so far. */
export function cpuMs(pid) {
  const nsOf = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nsOf(thread) / 1e6, 0);
}

/** Runs `countersign`, which must succeed. */
export function runCommand(args, options) {
  const { status, output } = spawnSync(process.execPath, ["--import", REPORT_AT_EXIT, CLI, ...args], {
    ...options,
    stdio: Array(4).fill("pipe"),
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  const [, stdout, stderr, report] = output;
  if (status !== 0) throw new Error(`countersign ${args.join(" ")} failed: ${stdout}${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(report);
  return { stdout, peakMiB: maxRSS / 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 };
}
