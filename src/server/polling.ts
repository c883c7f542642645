import { availableParallelism } from "node:os";
import type { Store } from "../store/store.ts";

/** Commits this close together are for a caller, or a tool, that answers at once. */
const BRISK_MS = 1;
const BRISK_COMMITS = 4;
const POLL_MS = 0.25;

/**
 * Between the steps of a lone caller that answers at once, going to sleep and waking cost about as much CPU as the
 * pause, and take longer. So while such a run lasts, the event loop keeps turning for a moment after each commit.
 */
export function pollWhileBrisk(store: Pick<Store, "on">): void {
  // On one core, it would keep that caller from running.
  if (availableParallelism() === 1) return;
  let [lastAt, run, isPolling] = [0, 0, false];
  function poll(): void {
    isPolling = performance.now() < lastAt + POLL_MS && run >= BRISK_COMMITS;
    if (isPolling) setImmediate(poll);
  }
  store.on("commit", (actions) => {
    const now = performance.now();
    run = actions.length === 1 && now - lastAt < BRISK_MS ? run + 1 : 0;
    lastAt = now;
    if (!isPolling) poll();
  });
}
