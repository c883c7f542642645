import {
  ACCESS_GRANTS,
  ACCESS_TOKENS,
  type AccessGrant,
  type AccessToken,
  accessGrantsById,
  CONNECTIONS,
  type Connection,
  isLive,
} from "../../identity/access-grants.ts";
import type { Kind } from "../../store/records.ts";
import type { Transaction } from "../../store/transaction.ts";

/** For a person to see what became of them, and for a new consent to show the difference. */
const ENDED_PER_PERSON = 10;
const TOKENS_PER_GRANT = 4;

function putOwn<One extends { id: string; person: string }>(
  tx: Transaction,
  kind: Kind<One[]>,
  one: One,
  hasEnded: (one: One) => boolean,
): void {
  const all = [...(tx.records.get(kind, one.person) ?? []).filter(({ id }) => id !== one.id), one];
  const forgotten = all.filter(hasEnded).slice(0, -ENDED_PER_PERSON);
  const kept = all.filter((each) => !forgotten.includes(each));
  tx.put(kind, one.person, kept);
}

export function putConnection(tx: Transaction, connection: Connection): void {
  putOwn(tx, CONNECTIONS, connection, ({ revoked = false }) => revoked);
}

export function putAccessGrant(tx: Transaction, grant: AccessGrant): void {
  putOwn(tx, ACCESS_GRANTS, grant, (one) => !isLive(one, tx.now));
}

export function putAccessToken(tx: Transaction, { id, person }: AccessGrant, token: AccessToken): void {
  const live = [...(tx.records.get(ACCESS_TOKENS, person) ?? []).filter(({ expiresAt }) => tx.now < expiresAt), token];
  const surplus = live.filter(({ accessGrant }) => accessGrant === id).slice(0, -TOKENS_PER_GRANT);
  const kept = live.filter((one) => !surplus.includes(one));
  tx.put(ACCESS_TOKENS, person, kept);
}

export function liveGrants({ records, now }: Transaction): AccessGrant[] {
  return [...accessGrantsById(records).values()].filter((grant) => isLive(grant, now));
}

/** Ends an access grant, and so its tokens. Its actions are the caller's to deal with. */
export function endAccess(tx: Transaction, grant: AccessGrant, by: string, reason: string): void {
  const { id, agent, person } = grant;
  putAccessGrant(tx, { ...grant, revoked: reason });
  tx.log({ type: "access_grant.revoked", accessGrant: id, person, agent, by, cause: reason });
}
