import { giversByDeputy, isAway, PEOPLE, type Person, rolesOf } from "../identity/people.ts";
import type { Approver } from "../policy/types.ts";
import type { Moment } from "./gate.ts";

export function approverAt({ records, now }: Moment, email: string, votedAt = now): Approver | undefined {
  const person = records.get(PEOPLE, email);
  if (!person || person.disabled) return undefined;
  return { email, aliases: person.aliases, roles: rolesOf(person, votedAt), attributes: person.attributes };
}

export function holdsPasskey({ records }: Moment, email: string, passkey: number): boolean {
  return records.get(PEOPLE, email)?.passkeys?.some(({ entry }) => entry === passkey) ?? false;
}

export function giversOf({ records, now }: Moment, deputy: string): Person[] {
  return (giversByDeputy(records).get(deputy) ?? []).filter((giver) => isAway(giver, now));
}
