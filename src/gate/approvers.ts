import { giversByDeputy, isAway, PEOPLE, type Person, rolesOf } from "../identity/people.ts";
import type { Authority } from "../lifecycle/eligibility.ts";
import type { Approver } from "../policy/types.ts";
import type { Moment } from "./gate.ts";

export function approverAt({ records, now }: Moment, email: string, votedAt = now): Approver | undefined {
  const person = records.get(PEOPLE, email);
  if (!person || person.disabled) return undefined;
  return { email, aliases: person.aliases, roles: rolesOf(person, votedAt), attributes: person.attributes };
}

/** For asking who could decide, once they have signed in at the provider again. It must seat nobody. */
export function withStaleRoles(moment: Moment, authority: Authority): Authority {
  return { ...authority, approver: (email) => approverAt(moment, email, Number.NEGATIVE_INFINITY) };
}

export function holdsPasskey({ records }: Moment, email: string, passkey: number): boolean {
  return records.get(PEOPLE, email)?.passkeys?.some(({ entry }) => entry === passkey) ?? false;
}

export function giversOf({ records, now }: Moment, deputy: string): Person[] {
  return (giversByDeputy(records).get(deputy) ?? []).filter((giver) => isAway(giver, now));
}
