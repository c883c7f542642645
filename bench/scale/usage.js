// What processes cost, by the system's own count. They are read from /proc, and so only on Linux.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { CLI } from "../support/gate.js";

/** `resourceUsage` would count what the parent held when it forked. */
const REPORT_AT_EXIT = `data:text/javascript,import { readFileSync, writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify([process.cpuUsage(), readFileSync("/proc/self/status", "utf8")])));`;

const peakIn = (status) => Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024;

export function peakMiB(pid) {
  return peakIn(readFileSync(`/proc/${pid}/status`, "utf8"));
}

/** A process may end while it is being read. */
function unlessEnded(read) {
  try {
    return read();
  } catch (error) {
    if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
    return [];
  }
}

/** By thread, the CPU time so far of these processes and their children. */
function threadTimesMs(pids) {
  const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  const timesOf = (pid) =>
    readdirSync(`/proc/${pid}/task`).map((thread) => [
      thread,
      Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6,
    ]);
  return new Map([...pids, ...pids.flatMap(childrenOf)].flatMap((pid) => unlessEnded(() => timesOf(pid))));
}

/** Since they started, or since `before`. */
export function cpuMs(pids, before = new Map()) {
  return [...threadTimesMs(pids)].reduce((sum, [thread, ms]) => sum + ms - (before.get(thread) ?? 0), 0);
}

/** What `work` costs this process, those others, and a command whose usage it returns. */
export async function cpuMsOf(work, pids) {
  const [before, own] = [threadTimesMs(pids), process.cpuUsage()];
  const command = await work();
  const { user, system } = process.cpuUsage(own);
  return (user + system) / 1000 + cpuMs(pids, before) + (command?.cpuMs ?? 0);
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
  const [{ user, system }, atExit] = JSON.parse(report);
  return { stdout, peakMiB: peakIn(atExit), cpuMs: (user + system) / 1000 };
}
