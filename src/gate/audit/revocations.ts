import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AGENTS, type Agent } from "../../identity/agents.ts";
import { PEOPLE, type Person } from "../../identity/people.ts";
import { anchorPath } from "../../store/anchor.ts";
import { refuseLaterFormat, writeLike } from "../../store/files.ts";
import type { Store } from "../../store/store.ts";
import type { Transaction } from "../../store/transaction.ts";

const FORMAT = 1;

/** Who held what when this node last looked. It is only ever used to take authority away, so it needs no MAC. */
interface Seen {
  format: number;
  revision: number;
  people: ReturnType<typeof heldByPerson>[];
  agents: ReturnType<typeof heldByAgent>[];
}

function heldByPerson({ email, roles, sso, credentials, passkeys = [], handover, disabled }: Person) {
  const means = { credentials: credentials.map(({ hash }) => hash), passkeys: passkeys.map(({ entry }) => entry) };
  return { email, roles, providerRoles: sso?.roles ?? [], ...means, deputy: handover?.deputy, disabled: !!disabled };
}

function heldByAgent({ name, tokenHashes, actsForOthers, disabled }: Agent) {
  return { name, tokenHashes, actsForOthers, disabled: !!disabled };
}

const pathOf = (dataDir: string, store: string) => join(dataDir, `held-${store}.json`);

function readSeen(path: string): Seen | undefined {
  if (!existsSync(path)) return undefined;
  let seen: Seen;
  try {
    seen = JSON.parse(readFileSync(path, "utf8"));
  } catch {
    throw new Error(`${path} is damaged. Remove it, and check people and agents if the store was restored.`);
  }
  refuseLaterFormat(path, seen.format, FORMAT);
  return seen;
}

/** Keeps the file up to date, outside the database, where a restore does not reach. */
export function rememberHolders(store: Store, dataDir: string): void {
  const path = pathOf(dataDir, store.head.store);
  const before = readSeen(path);
  let written = JSON.stringify([before?.people ?? [], before?.agents ?? []]);
  let last: { people?: unknown; agents?: unknown } = {};
  function update(): void {
    const { records } = store;
    if (records.all(PEOPLE) === last.people && records.all(AGENTS) === last.agents) return;
    last = { people: records.all(PEOPLE), agents: records.all(AGENTS) };
    const people = Array.from(records.all(PEOPLE).values(), heldByPerson);
    const agents = Array.from(records.all(AGENTS).values(), heldByAgent);
    const text = JSON.stringify([people, agents]);
    if (text === written) return;
    const seen: Seen = { format: FORMAT, revision: records.revision, people, agents };
    try {
      writeLike(path, JSON.stringify(seen), anchorPath(dataDir, store.head.store));
      written = text;
    } catch {
      // A full disk must not stop a node whose database is elsewhere. The next change, or start, writes it all.
    }
  }
  update();
  store.on("commit", update).on("grown", update);
}

/** After a restore, takes away again whatever had been taken away since the copy was made. It gives nothing. */
export function revokeAgain(tx: Transaction, dataDir: string): void {
  const seen = readSeen(pathOf(dataDir, tx.head.store));
  if (!seen || seen.revision <= tx.head.revision) return;
  const differs = (one: object, other: object) => JSON.stringify(one) !== JSON.stringify(other);

  for (const held of seen.people) {
    const person = tx.records.get(PEOPLE, held.email);
    if (!person) continue;
    const { roles, sso, credentials, passkeys, handover, disabled } = person;
    const left: Person = {
      ...person,
      roles: roles.filter((role) => held.roles.includes(role)),
      sso: sso && { ...sso, roles: sso.roles.filter((role) => held.providerRoles.includes(role)) },
      credentials: credentials.filter(({ hash }) => held.credentials.includes(hash)),
      passkeys: passkeys?.filter(({ entry }) => held.passkeys.includes(entry)),
      handover: handover?.deputy === held.deputy ? handover : undefined,
      disabled: disabled || held.disabled || undefined,
    };
    if (!differs(heldByPerson(person), heldByPerson(left))) continue;
    tx.put(PEOPLE, held.email, left);
    tx.log({ type: "person.revoked_again", person: held.email, roles: left.roles, disabled: left.disabled });
    for (const { entry } of passkeys?.filter((passkey) => !left.passkeys?.includes(passkey)) ?? []) {
      tx.log({ type: "passkey.revoked", person: held.email, passkey: entry, by: "gate" });
    }
  }

  for (const held of seen.agents) {
    const agent = tx.records.get(AGENTS, held.name);
    if (!agent) continue;
    const left: Agent = {
      ...agent,
      tokenHashes: agent.tokenHashes.filter((hash) => held.tokenHashes.includes(hash)),
      actsForOthers: agent.actsForOthers && held.actsForOthers,
      disabled: agent.disabled || held.disabled,
    };
    if (!differs(heldByAgent(agent), heldByAgent(left))) continue;
    tx.put(AGENTS, held.name, left);
    tx.log({ type: "agent.revoked_again", agent: held.name, disabled: left.disabled });
  }
}
