import { setImmediate as breathe } from "node:timers/promises";
import { fetchList } from "../connectors/lists.ts";
import type { ListSourceConfig } from "../policy/config/index.ts";
import { indexSome } from "../policy/list-match.ts";
import type { Call, Policy } from "../policy/types.ts";
import { type Digest, digestOf } from "../protocol/digest.ts";
import type { Kind, Records } from "../store/records.ts";
import type { Store } from "../store/store.ts";

const VALUES: Kind<string[]> = { name: "list" };
/** Apart from the values, so that finding a long list unchanged rewrites only this. */
const READINGS: Kind<{ version: Digest; origin: Digest; refreshedAt: number }> = { name: "list reading" };

const origins = new WeakMap<ListSourceConfig, Digest>();

function originOf(config: ListSourceConfig): Digest {
  if (!origins.has(config)) origins.set(config, digestOf([config.file, config.url, config.column]));
  return origins.get(config) as Digest;
}

/** What was read from another file, URL or column, under an earlier policy, is not this list. */
function readingOf(records: Records, name: string, config: ListSourceConfig) {
  const reading = records.get(READINGS, name);
  return reading?.origin === originOf(config) ? reading : undefined;
}

export function listsIn(records: Records, policy: Policy): Call["lists"] {
  return (name) => {
    const config = policy.config.lists[name];
    const reading = config && !Array.isArray(config) ? readingOf(records, name, config) : undefined;
    const values = records.get(VALUES, name);
    return reading && values && { version: reading.version, refreshedAt: reading.refreshedAt, values };
  };
}

/** Between other work, so that the first call to use a long list does not hold up the node. */
async function indexList(values: readonly string[]): Promise<void> {
  while (indexSome(values)) await breathe();
}

/** Reads again each list that `isDue` picks, given its age. A failure keeps the last good copy, and is returned. */
export async function refreshLists(
  store: Store,
  policy: Policy,
  isDue: (config: ListSourceConfig, ageMs: number) => boolean = () => true,
): Promise<string[]> {
  const failures: string[] = [];
  const refresh = async (name: string, config: ListSourceConfig) => {
    const refreshedAt = store.now();
    if (!isDue(config, refreshedAt - (readingOf(store.records, name, config)?.refreshedAt ?? -Infinity))) return;
    const values = await fetchList(config).catch((error) => void failures.push(`List ${name}: ${error.message}`));
    if (!values) return;
    const version = digestOf(values);
    if (version !== store.records.get(READINGS, name)?.version) await indexList(values);
    await store.write((tx) => {
      const last = tx.records.get(READINGS, name);
      // Another node's later reading wins over this slower one.
      if (last && last.refreshedAt > refreshedAt && last.refreshedAt <= tx.now) return;
      tx.put(READINGS, name, { version, origin: originOf(config), refreshedAt });
      if (last?.version === version && tx.records.get(VALUES, name)) return;
      tx.put(VALUES, name, values);
      tx.log({ type: "list.changed", list: name, version, size: values.length });
    });
  };
  await Promise.all(
    Object.entries(policy.config.lists).map(async ([name, config]) => {
      if (Array.isArray(config)) return;
      await refresh(name, config);
      // Another node may have read it, or an earlier run of this one.
      await indexList(store.records.get(VALUES, name) ?? []);
    }),
  );
  return failures;
}
