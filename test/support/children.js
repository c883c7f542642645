// Ends the processes that a test worker started when the worker goes, however it goes.
import { subscribe } from "node:diagnostics_channel";
import { isSweeper, startSweeper } from "./sweeper.js";

const children = new Set();
const sweeper = startSweeper('for pid in $last; do kill -s KILL -- "-$pid" || kill -s KILL "$pid"; done');
const tellSweeper = () => sweeper.tell([...children].map(({ pid }) => pid).join(" "));

subscribe("child_process", ({ process: child }) => {
  child.once("spawn", () => {
    if (isSweeper(child)) return;
    children.add(child);
    tellSweeper();
  });
  child.once("exit", () => children.delete(child) && tellSweeper());
});
process.once("disconnect", () => process.exit(1));

/** Returns a function that lists the commands that have started since this call, and still run. */
export function childrenSince() {
  const earlier = new Set(children);
  return () => [...children].filter((child) => !earlier.has(child)).map(({ spawnargs }) => spawnargs.join(" "));
}
