// BENCH_ENDED sets the large store's ended actions, with a tenth as many pending.
import { fill, historyConfig } from "../scale/filled.js";
import { startStores } from "../scale/stores.js";
import { startGate } from "../support/gate.js";
import { startTool } from "../support/http.js";
import { drive, inTurns } from "../support/measure.js";
import { refundArgs, refundWork } from "../support/refunds.js";

const ENDED = Number(process.env.BENCH_ENDED ?? 1_000_000);
/** Of each round's time, so that the many figures here take half a minute on each store. */
const SHARE = 0.15;

/** What is timed on one gate, with its number of clients. */
async function workOn(tool, ended, databaseUrl) {
  const pending = ended / 10;
  let ids;
  const beforeServing = async (env) => {
    ids = await fill(env, ended, pending);
  };
  const startedAt = performance.now();
  const gate = await startGate(historyConfig(tool.url), { databaseUrl, beforeServing });
  console.log(
    `  ${ended} ended and ${pending} pending: ready in ${Math.round((performance.now() - startedAt) / 1000)} s`,
  );
  const { request, cli, agentToken, personToken } = gate;
  cli("person", "add", "counsel@example.com", "--role", "legal");
  const legalToken = cli("person", "token", "counsel@example.com").token;

  const inbox = (token) => async () => {
    const { items } = await request("GET", "/v1/inbox?view=mine&limit=50", undefined, token);
    if (items.length !== 50) throw new Error(`The inbox's first page had ${items.length} actions`);
  };
  async function budgeted() {
    const call = { tool: "billing.payout", args: refundArgs(5) };
    const { state } = await request("POST", "/v1/actions?wait=30", call, agentToken);
    if (state !== "executed") throw new Error(`A call within its budget was ${state}`);
  }
  cli("person", "add", "auditor@example.com", "--role", "auditor");
  const auditorToken = cli("person", "token", "auditor@example.com").token;
  let receipts = 0;
  async function receipt() {
    const id = ids[receipts++ % ids.length];
    const got = await request("GET", `/v1/actions/${id}/receipt`, undefined, auditorToken);
    if (got.id !== id) throw new Error("That is another action's receipt.");
  }
  const { lifecycle } = refundWork(gate);
  return {
    "A lifecycle, 32 clients": (seconds) => tool.checked(() => drive(lifecycle, 32, seconds)),
    "The inbox's first page": rateOf(inbox(personToken)),
    "The inbox's first page, for a role with the last 100": rateOf(inbox(legalToken)),
    "A call with a budget check": (seconds) => tool.checked(() => drive(budgeted, 1, seconds)),
    "A receipt": rateOf(receipt),
  };
}

const rateOf = (once) => async (seconds) => (await drive(once, 1, seconds)).perSecond;

export default async function scale() {
  console.log("Filling the stores, which takes minutes");
  const [tool, stores] = [await startTool(), await startStores()];
  const startAll = (ended) => Promise.all(stores.map(async (store) => workOn(tool, ended, await store.newDatabase())));
  const [large, small] = [await startAll(ENDED), await startAll(1000)];
  const rows = [];
  for (const [at, store] of stores.entries()) rows.push(...(await compare(store, large[at], small[at])));
  return rows;
}

async function compare(store, large, small) {
  console.log(`Milliseconds with a long history, on ${store.name}`);
  const size = `${ENDED.toLocaleString("en")} ended and ${(ENDED / 10).toLocaleString("en")} pending`;
  const rows = [];
  for (const work of Object.keys(large)) {
    console.log(work);
    const ms = (gate) => async (seconds) => 1000 / (await gate[work](seconds * SHARE));
    const { large: ours, small: peer } = await inTurns({ large: ms(large), small: ms(small) });
    rows.push({ work: `${work}, ${store.name}, with ${size}; with 1,000`, ours, peer, unit: "ms", atMost: 2 });
  }
  return rows;
}
