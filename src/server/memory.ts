import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const FLAGS = [
  // Otherwise the heap grows to several times what is live.
  "--heap-growing-percent=15",
  // Optimizing the HTTP client's parser, which is WebAssembly, takes over 20 MiB.
  "--no-wasm-tier-up",
  "--no-wasm-dynamic-tiering",
  // So does the middle tier of Node 24's compiler. Hot code reaches the top tier without it.
  "--no-maglev",
  // Until `letYoungSpaceGrow`.
  "--semi-space-growth-factor=1",
  "--expose-gc",
  // So that dead buffers are gone when a collection returns.
  "--no-concurrent-array-buffer-sweeping",
];
const CHECK_MS = 25;
/** Below this, garbage does no harm. Small calls under a policy of common size stay there. */
const ROOMY_BYTES = 64 * 1024 * 1024;
const MAX_SHARE_OF_TIME = 0.5;
/** For small young objects, where V8 would take 32 or 64 MiB. With much less, it collects them too often. */
const YOUNG_BYTES = 16 * 1024 * 1024;

/**
 * Left alone, V8 spends memory to save time. Call this before the server's modules are loaded, which fills the young
 * space. Returns the function that collects garbage.
 */
export function holdMemoryDown(): () => void {
  for (const flag of FLAGS) setFlagsFromString(flag);
  const gc: () => void = runInNewContext("gc");
  let [least, restUntil] = [heldBytes(), 0];
  function collect(): void {
    const startedAt = performance.now();
    gc();
    least = heldBytes();
    restUntil = startedAt + (performance.now() - startedAt) / MAX_SHARE_OF_TIME;
  }
  // V8 is slow to collect buffers and large objects, and large calls leave little else.
  setInterval(() => {
    const held = heldBytes();
    least = Math.min(least, held);
    if (held > Math.max(ROOMY_BYTES, least * 1.1) && performance.now() >= restUntil) collect();
  }, CHECK_MS).unref();
  return collect;
}

/**
 * Its maximum is fixed when the process starts, but its growth can be switched off and on. It shrinks while the node is
 * idle. Call this after the start, whose long stretches without a timer would take it past its limit.
 */
export function letYoungSpaceGrow(): void {
  let mayGrow = false;
  setInterval(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const hasRoom = (young?.space_size ?? 0) < YOUNG_BYTES;
    if (hasRoom !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${hasRoom ? 2 : 1}`);
    mayGrow = hasRoom;
  }, CHECK_MS).unref();
}

/** Without the small young objects, whose space has a fixed size. */
function heldBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => space_name !== "new_space");
  return spaces.reduce((sum, space) => sum + space.space_used_size, getHeapStatistics().external_memory);
}
