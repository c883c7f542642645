// Runs before each test file. Files share workers, so that the build and its libraries load once.
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterAll, expect, vi } from "vitest";
import { childrenSince } from "./children.js";
import { dropDatabases } from "./postgres.js";

// The tests' own modules may hold state or add hooks, so each file gets them afresh.
vi.resetModules();
const started = childrenSince();

afterAll(async () => {
  vi.useRealTimers().unstubAllEnvs().unstubAllGlobals().restoreAllMocks();
  // A child is counted from its "spawn" event.
  await nextTurn();
  await dropDatabases();
  await vi.waitFor(() => expect(started(), "processes that this file left running").toEqual([]), 20_000);
});
