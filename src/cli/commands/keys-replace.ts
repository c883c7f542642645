import type { Command } from "commander";
import { replaceKeys } from "../../gate/audit/replace-keys.ts";
import { locationOf, operator, print } from "../options.ts";
import { withProgress } from "../progress.ts";
import { withStore } from "../with-store.ts";

export function define(command: Command): void {
  command
    .description("After a leak of the key file: move all that is stored to new keys. Stop the gate first")
    .action(() =>
      withStore(command, async (store) => {
        const done = await withProgress("rows moved", (advance) =>
          replaceKeys(store, locationOf(command), operator(), advance),
        );
        const lines = [
          `Moved ${done.rows} rows to new keys. Give auditors the new verifier key:\n\n  ${done.key}\n`,
          done.damaged > 0 && `Rows that had been changed outside the gate, and stay untrusted: ${done.damaged}.`,
          `Copy ${store.keys.path} to every node and to your backup of it, and take a new backup of the store.`,
          done.oldKeyFile && `Earlier backups open only with ${done.oldKeyFile}. Keep it with them, and not here.`,
          "The gate is frozen. Check people, agents, the policy and what is approved, then run `countersign unfreeze`.",
        ];
        print(command, done, lines.filter(Boolean).join("\n"));
      }),
    );
}
