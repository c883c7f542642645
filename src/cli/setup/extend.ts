import { existsSync } from "node:fs";
import { ConnectorPool } from "../../connectors/pool.ts";
import { applyPolicy, type ConfigFile, draftPolicy } from "../../gate/policy.ts";
import { storedPolicy } from "../../gate/stored-policy.ts";
import { compilePolicy } from "../../policy/compile.ts";
import type { Store } from "../../store/store.ts";
import { operator, readText } from "../options.ts";
import { replaceFile } from "./files.ts";

export function readIfThere(file: string): string {
  return existsSync(file) ? readText(file) : "";
}

/**
 * Writes a configuration only if it compiles, and returns whether it is in force. On PostgreSQL the policy is shared,
 * so changing one that is there stays a deliberate `policy apply`, as it does where changes are reviewed.
 */
export async function saveConfig(store: Store, config: ConfigFile): Promise<boolean> {
  const stored = storedPolicy(store.records);
  const pool = new ConnectorPool({ log: () => {} });
  try {
    const draft = await draftPolicy(pool, config, process.env, stored?.pins ?? {});
    if (config.source !== readIfThere(config.file)) replaceFile(config.file, config.source);
    if (stored && (stored.control || store.database.dialect === "postgres"))
      return stored.version === draft.policy.version;
    // Adding one connector is nobody's decision to trust the changed tools of another.
    const pinned = { ...config, pins: { ...draft.stored.pins, ...stored?.pins } };
    await applyPolicy(store, { ...draft, stored: pinned, policy: compilePolicy(pinned, process.env) }, operator());
    return true;
  } finally {
    await pool.close();
  }
}
