import { spawn } from "node:child_process";
import { once } from "node:events";

const NAME = "countersign-sweeper";

export const isSweeper = (child) => child.spawnargs.includes(NAME);

/**
 * Runs a shell script once this process has gone, even by SIGKILL, since that closes the shell's input. The script
 * finds the last line that it was told in `$last`.
 */
export function startSweeper(script, args = [], options = {}) {
  const program = `while read -r line; do last=$line; done; ${script}`;
  const stdio = ["pipe", "ignore", "ignore"];
  const shell = spawn("sh", ["-c", program, NAME, ...args], { ...options, stdio, detached: true });
  const exited = once(shell, "exit");
  shell.unref();
  shell.stdin.unref();
  return {
    tell: (line) => void shell.stdin.write(`${line}\n`),
    async sweepNow() {
      shell.ref();
      shell.stdin.end();
      await exited;
    },
  };
}
