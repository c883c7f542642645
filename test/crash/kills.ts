import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { breachesIn, findings, totalsOf } from "./audit.ts";
import { startBusyShop } from "./busy-shop.ts";
import { COMMIT_POINTS, FEATURE_POINTS, FURTHER_POINTS, faultAt, SERVICE_POINTS } from "./faults.ts";
import { startLoad } from "./load.ts";

const LONG = import.meta.env.MODE === "long";
const LONG_KILLS_PER_STORE = 500;
const LONG_ROUNDS = 4;
/**
 * These flows need libraries that take half as long again to load. So they start rounds in one life of three, and in
 * those that end at one of their points.
 */
const HEAVY_FLOWS = {
  mcp: [],
  oauth: ["consent", "revocation"],
  upstream: SERVICE_POINTS.upstream,
  passkey: ["signed vote"],
  messages: ["email", "Slack post"],
};
const LIVES_PER_FULL_LOAD = 3;
const MS_PER_KILL = 20_000;
const LONGEST_LIFE_MS = 120_000;

const bothSidesOf = (points) =>
  Object.keys(points).flatMap((point) => [faultAt("before", point), faultAt("after", point)]);
const atServices = (points) => points.map((point) => ({ point, isAtService: true }));
const atRandom = (numRuns) => fc.sample(fc.noBias(fc.integer({ min: 1, max: 100 })), { seed: 1, numRuns });

/** Erasure comes first, while the oldest actions are still there to erase. */
function killsOn(store) {
  if (!LONG) {
    const when = store === "sqlite" ? "before" : "after";
    const [erasure, ...features] = Object.keys(FEATURE_POINTS).map((point) => faultAt(when, point));
    return [
      erasure,
      ...atServices(SERVICE_POINTS.upstream),
      ...features,
      ...bothSidesOf(COMMIT_POINTS),
      ...atRandom(3),
    ];
  }
  const points = [
    ...bothSidesOf({ ...FEATURE_POINTS, ...COMMIT_POINTS }),
    ...atServices(Object.values(SERVICE_POINTS).flat()),
    ...bothSidesOf(FURTHER_POINTS),
  ];
  const random = atRandom(LONG_KILLS_PER_STORE - LONG_ROUNDS * points.length);
  const share = random.length / LONG_ROUNDS;
  return Array.from({ length: LONG_ROUNDS }, () => [...points, ...random.splice(0, share)]).flat();
}

/** A kill is a fault at a commit point, a point at a service, or a number of replies to wait for. */
async function liveUntil(kill, { gate, moments }, load) {
  const isRandom = typeof kill === "number";
  try {
    gate.node = await gate.startNode(isRandom ? {} : kill);
  } catch (error) {
    // A node's own work can reach the commit point before it says that it is listening.
    if (error.message.includes("fault struck")) return;
    throw error;
  }
  const ended = once(gate.node.process, "close", { signal: AbortSignal.timeout(LONGEST_LIFE_MS) }).catch(
    () => `The load never reached ${kill.point ?? `${kill} replies`}.`,
  );
  if (kill.isAtService) moments.once(kill.point, () => gate.node.stop("SIGKILL"));
  if (isRandom) {
    const stalled = await Promise.race([load.replies(kill), ended]);
    expect(stalled, gate.node.stderr).toBeUndefined();
    await sleep(kill % 4);
    gate.node.stop("SIGKILL");
  }
  expect(await load.until(ended), gate.node.stderr).toEqual([null, "SIGKILL"]);
}

/** After each kill, the next start recovers under the same load. */
export async function survive(options, kills, onKill = (_count) => {}) {
  const shop = await startBusyShop(options);
  const { gate } = shop;
  const load = startLoad(shop);
  for (const [at, kill] of kills.entries()) {
    const unneeded = Object.keys(HEAVY_FLOWS).filter((flow) => !HEAVY_FLOWS[flow].includes(kill.point));
    load.rest((at + 1) % LIVES_PER_FULL_LOAD === 0 ? [] : unneeded);
    await liveUntil(kill, shop, load);
    onKill(at + 1);
  }
  gate.node = await gate.startNode();
  return await load.finish();
}

/** `inspect` gets the record of a run that had no breach. */
export function testKills(store, inspect = (_record) => {}) {
  const kills = killsOn(store);
  const report = (text) => LONG && process.stdout.write(`${store}: ${text}\n`);
  test(`${kills.length} kills lose nothing, and repeat nothing`, { timeout: kills.length * MS_PER_KILL }, async () => {
    const record = await survive({ store }, kills, (count) => count % 50 === 0 && report(`${count} kills`));
    const totals = totalsOf(record);
    const found = Object.fromEntries(findings(record).map(([name, { length }]) => [name, length]));
    report(JSON.stringify({ kills: kills.length, ...totals, breaches: found }, null, 2));
    expect(breachesIn(record)).toEqual({});
    expect(Object.keys(totals).filter((name) => totals[name] === 0)).toEqual([]);
    inspect(record);
  });
}
