import { EventEmitter } from "node:events";
import { availableParallelism } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { pollWhileBrisk } from "../../dist/server/polling.js";

/** Commits on a clock that the test moves. Returns for how many ms the event loop is then kept turning. */
function polledMsAfter(commits, { apartMs, actions }) {
  let now = 1000;
  const turns = [];
  vi.spyOn(performance, "now").mockImplementation(() => now);
  vi.stubGlobal("setImmediate", (turn) => turns.push(turn));
  onTestFinished(() => vi.restoreAllMocks().unstubAllGlobals());
  const store = new EventEmitter();
  pollWhileBrisk(store);
  for (let made = 0; made < commits; made++) {
    now += apartMs;
    store.emit("commit", Array(actions).fill({}));
  }
  expect(turns.length).toBeLessThan(2);
  const from = now;
  while (turns.length > 0 && now < from + 10) {
    now += 0.125;
    turns.pop()();
  }
  return now - from;
}

test.skipIf(availableParallelism() === 1).each([
  ["a run of lone commits in quick succession", 20, { apartMs: 0.5, actions: 1 }, 0.25],
  ["the commits of a single lifecycle", 3, { apartMs: 0.5, actions: 1 }, 0],
  ["commits at leisure", 20, { apartMs: 2, actions: 1 }, 0],
  ["commits that callers share", 20, { apartMs: 0.5, actions: 2 }, 0],
])("how long the node stays awake after %s", (_, commits, pace, ms) => {
  expect(polledMsAfter(commits, pace)).toBe(ms);
});
