import { featuresAt } from "../scale/features.js";
import { onBothStores } from "../scale/stores.js";
import { cpuMsOf } from "../scale/usage.js";
import { startTool } from "../support/http.js";

/** For ten times the input. Sorting and caches can double the cost of linear work; quadratic work costs 100 times as much. */
const AT_MOST = { growing: 25, constant: 2 };
/** The first also warms up, and the cheaper counts. */
const TRIES = 2;

export default () => onBothStores(rowsOn);

async function rowsOn(store) {
  console.log(`Milliseconds of CPU at full size and at a tenth, on ${store.name}`);
  const { url } = await startTool();
  const gates = [
    await featuresAt(1, url, await store.newDatabase()),
    await featuresAt(0.1, url, await store.newDatabase()),
  ];
  const rowOf = (work, [ours, peer], grows) => {
    console.log(`  ${work}: ${ours.toFixed(1)}, ${peer.toFixed(1)}`);
    const atMost = grows ? AT_MOST.growing : AT_MOST.constant;
    return { work: `${work}, ${store.name}; a tenth of the size`, ours, peer, unit: "ms", atMost };
  };

  const rows = [
    rowOf(
      "CLI: `serve` starts with 2,000 tools",
      gates.map(({ startMs }) => startMs),
      true,
    ),
  ];
  for (const [name, { grows, cases }] of Object.entries(gates[0].features)) {
    const measured = [];
    for (const [at, [shape]] of cases.entries()) {
      const least = [Infinity, Infinity];
      for (let tries = 0; tries < TRIES; tries++) {
        for (const [size, { pid, features }] of gates.entries()) {
          const [, work] = features[name].cases[at];
          least[size] = Math.min(least[size], await cpuMsOf(work, [pid, ...store.pids]));
        }
      }
      measured.push(rowOf(shape ? `${name} (${shape})` : name, least, grows));
    }
    // The shape that fares worst stands for the feature.
    rows.push(measured.reduce((a, b) => (a.ours / a.peer >= b.ours / b.peer ? a : b)));
  }
  return rows;
}
