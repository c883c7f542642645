import { createRequire } from "node:module";

/**
 * Loads a built module, by its path from this folder, and its hundreds of imports in a sixth less time than `import()`.
 * None may have a top-level `await`.
 */
export const load = createRequire(import.meta.url);
