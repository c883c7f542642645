import { verifierKey } from "../../evidence/checkpoint.ts";
import type { Store } from "../../store/store.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Adds the next keys to this key file, without using them. The write lock keeps two commands from racing for the file. */
export function prepareKeys(store: Store): Promise<number> {
  return store.write((tx) => {
    const number = (tx.head.keys?.number ?? 0) + 1;
    store.keys.prepare(number);
    return number;
  });
}

/** The file is durable before the commit that names its keys, so a crash between the two leaves them merely prepared. */
export function rotateKeys(store: Store, by: string, { retire = false } = {}) {
  const { keys, database } = store;
  return store.write((tx) => {
    const number = (tx.head.keys?.number ?? 0) + 1;
    if (database.dialect === "postgres" && !keys.idOf(number)) {
      throw new Error("Every node needs the new keys first. Run `keys prepare`, and copy the key file to each node.");
    }
    keys.prepare(number);
    return startUsing(store, tx, number, { by, retired: retire || undefined });
  });
}

/** Makes the keys of this number the store's, as of this commit. */
export function startUsing(
  store: Store,
  tx: Transaction,
  number: number,
  how: { by: string; retired?: boolean; replaced?: true },
) {
  const [previous, key] = verifierKeys(store, number).slice(-2);
  tx.log({ type: "key.rotated", number, key, previous, ...how });
  const signsFrom = how.retired ? number : (tx.head.keys?.signsFrom ?? 0);
  tx.head.keys = { number, id: store.keys.idOf(number) as string, signsFrom };
  return { number, key };
}

/** Oldest first. */
export function verifierKeys({ keys, signer, head }: Store, last = head.keys?.number ?? 0): string[] {
  return Array.from({ length: last + 1 }, (_, number) =>
    verifierKey({ ...signer, privateKey: keys.signingKey(number) }),
  );
}
