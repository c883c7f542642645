import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const FLAGS = [
  // Otherwise the heap grows to several times what is live.
  "--heap-growing-percent=15",
  // Optimizing the HTTP client's parser, which is WebAssembly, takes over 20 MiB.
  "--no-wasm-tier-up",
  "--no-wasm-dynamic-tiering",
  "--expose-gc",
  // So that dead buffers are gone when a collection returns.
  "--no-concurrent-array-buffer-sweeping",
];
const CHECK_MS = 25;
/** Below this, garbage does no harm. Small calls under a policy of common size stay there. */
const ROOMY_BYTES = 64 * 1024 * 1024;
const MAX_SHARE_OF_TIME = 0.5;
/** Half of what V8 would take for small young objects. With much less, it collects them too often. */
const YOUNG_BYTES = 16 * 1024 * 1024;

/**
 * Left alone, V8 spends memory to save time. Call this before the server's modules are loaded, which fills the young
 * space. Returns the function that collects garbage.
 */
export function holdMemoryDown(): () => void {
  for (const flag of FLAGS) setFlagsFromString(flag);
  const gc: () => void = runInNewContext("gc");
  const limitYoungSpace = youngSpaceLimiter();
  let [least, restUntil] = [heldBytes(), 0];
  function collect(): void {
    const startedAt = performance.now();
    gc();
    least = heldBytes();
    restUntil = startedAt + (performance.now() - startedAt) / MAX_SHARE_OF_TIME;
  }
  // V8 is slow to collect buffers and large objects, and large calls leave little else.
  setInterval(() => {
    limitYoungSpace();
    const held = heldBytes();
    least = Math.min(least, held);
    if (held > Math.max(ROOMY_BYTES, least * 1.1) && performance.now() >= restUntil) collect();
  }, CHECK_MS).unref();
  return collect;
}

/** Its maximum is fixed when the process starts, but its growth can be stopped. It shrinks while the node is idle. */
function youngSpaceLimiter(): () => void {
  let isStopped = false;
  return () => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const isFull = (young?.space_size ?? 0) >= YOUNG_BYTES;
    if (isFull !== isStopped) setFlagsFromString(`--semi-space-growth-factor=${isFull ? 1 : 2}`);
    isStopped = isFull;
  };
}

/** Without the small young objects, whose space has a fixed size. */
function heldBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => space_name !== "new_space");
  return spaces.reduce((sum, space) => sum + space.space_used_size, getHeapStatistics().external_memory);
}
