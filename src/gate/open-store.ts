import { openStore, type StoreLocation } from "../store/open.ts";
import type { Doubt, Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { eachAction } from "./each-action.ts";
import { freeze } from "./freeze.ts";
import { endAccess, liveGrants } from "./oauth/keep.ts";
import { record } from "./record.ts";

const EXPLANATIONS: Record<Doubt, string> = {
  restored:
    "The log has gone back, as after a restore or a lossy failover. Unfinished actions may have run since, so their " +
    "outcomes are unknown, and later changes to people, agents and the policy are lost.",
  records_changed:
    "Rows for people, agents, lists, freezes, envelopes or the policy were changed or removed outside the gate. Any that fail " +
    "their check count as absent.",
};

export function openGateStore(location: StoreLocation, clock?: () => number): Promise<Store> {
  return openStore(location, { onDoubt, clock });
}

async function onDoubt(tx: Transaction, doubt: Doubt): Promise<void> {
  tx.log({ type: `store.${doubt}` });
  freeze(tx, "gate", "gate", EXPLANATIONS[doubt]);
  if (doubt !== "restored") return;
  // People revoke these on their own, so no operator could know which to revoke again.
  for (const grant of liveGrants(tx)) endAccess(tx, grant, "gate", "The gate's store was put back to an earlier time.");
  const reason = "The gate's store was put back to an earlier time, and this may have run since.";
  await eachAction(tx, { states: ["pending", "scheduled", "approved", "executing", "outcome_unknown"] }, (action) =>
    record(tx, action, { type: "restored" }, {}, { reason }),
  );
}
