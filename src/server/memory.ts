import { getHeapStatistics, setFlagsFromString } from "node:v8";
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
const CHECK_MS = 50;
const MAX_DEAD_BUFFER_BYTES = 6 * 1024 * 1024;

/**
 * Left alone, V8 spends memory to save time. Call this once most modules are loaded, as a new flag voids Node's code
 * cache. Returns the function that collects garbage.
 */
export function holdMemoryDown(): () => void {
  for (const flag of FLAGS) setFlagsFromString(flag);
  const gc: () => void = runInNewContext("gc");
  const bufferBytes = () => getHeapStatistics().external_memory;
  let least = bufferBytes();
  function collect(): void {
    gc();
    least = bufferBytes();
  }
  // V8 lets tens of MiB of dead buffers pile up, and with them the texts and objects that were read from them.
  setInterval(() => {
    least = Math.min(least, bufferBytes());
    if (bufferBytes() - least > MAX_DEAD_BUFFER_BYTES) collect();
  }, CHECK_MS).unref();
  return collect;
}
