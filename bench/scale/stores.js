import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createDatabase, startCluster } from "../../test/support/postgres.js";
import { defer } from "../support/clean-up.js";

const STORES = {
  SQLite: async () => ({ newDatabase: async () => undefined, pids: [] }),
  async PostgreSQL() {
    const cluster = await startCluster();
    defer(cluster.remove);
    const pid = Number.parseInt(readFileSync(join(cluster.data, "postmaster.pid"), "utf8"), 10);
    return { newDatabase: () => createDatabase(cluster.url), pids: [pid] };
  },
};

/** Both, or the one that BENCH_STORE names. */
export function startStores() {
  const chosen = process.env.BENCH_STORE?.toLowerCase() ?? "";
  const names = Object.keys(STORES).filter((name) => name.toLowerCase().startsWith(chosen));
  if (names.length === 0) throw new Error("BENCH_STORE must be sqlite or postgres.");
  return Promise.all(names.map(async (name) => ({ name, ...(await STORES[name]()) })));
}

/** Gathers the rows of each store in turn. */
export async function onBothStores(rowsOn) {
  const rows = [];
  for (const store of await startStores()) rows.push(...(await rowsOn(store)));
  return rows;
}
