import { inputFeatures, policyFeatures, startSized } from "../scale/features.js";
import { onBothStores } from "../scale/stores.js";
import { cpuMsOf } from "../scale/usage.js";
import { startTool } from "../support/http.js";

/** For ten times the input. Sorting, caches and garbage can more than double linear work. Quadratic work takes 100. */
const AT_MOST = { growing: 30, constant: 2 };
/** The cheapest try counts. The first fills caches, and any may pay for a pause to collect garbage. */
const TRIES = { least: 3, most: 5, forMs: 400 };

export default () => onBothStores(rowsOn);

async function rowsOn(store) {
  console.log(`Milliseconds of CPU at full size and at a tenth, on ${store.name}`);
  const { url } = await startTool();
  const start = async (share) => startSized(share, url, await store.newDatabase());
  const [large, small] = [await start(1), await start(0.1)];
  const full = { ...inputFeatures(small, 1), ...policyFeatures(large) };
  const tenth = { ...inputFeatures(small, 0.1), ...policyFeatures(small) };
  const rowOf = (work, [ours, peer], grows) => {
    console.log(`  ${work}: ${ours.toFixed(1)}, ${peer.toFixed(1)}`);
    const atMost = grows ? AT_MOST.growing : AT_MOST.constant;
    return { work: `${work}, ${store.name}; a tenth of the size`, ours, peer, unit: "ms", atMost };
  };

  const rows = [rowOf("CLI: `serve` starts with 2,000 tools", [large.startMs, small.startMs], true)];
  for (const [name, { grows, cases }] of Object.entries(full)) {
    const measured = [];
    for (const [at, [shape]] of cases.entries()) {
      const costs = [await cheapest(full[name], at, store), await cheapest(tenth[name], at, store)];
      measured.push(rowOf(shape ? `${name} (${shape})` : name, costs, grows));
    }
    // The shape that fares worst stands for the feature.
    rows.push(measured.reduce((a, b) => (a.ours / a.peer >= b.ours / b.peer ? a : b)));
  }
  return rows;
}

/** Tries follow one another, as a packet also reads the last approved call, which must be of the same size. */
async function cheapest({ pid, cases }, at, store) {
  const costs = [];
  const wantsMore = () => costs.length < TRIES.most && costs.length * Math.min(...costs) < TRIES.forMs;
  while (costs.length < TRIES.least || wantsMore()) costs.push(await cpuMsOf(cases[at][1], [pid, ...store.pids]));
  return Math.min(...costs);
}
