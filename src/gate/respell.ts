import { namesOf, personKey } from "../identity/people.ts";
import { skeletonOf } from "../policy/list-match.ts";
import type { Approver, Call } from "../policy/types.ts";

/** Longer than any address or account, however it is spaced. */
const MAX_TEXT_CHARS = 2048;

/**
 * The call as each approver would have to read it: as it is and, where it has another spelling of their address or of
 * one of their attributes, with their own in its place. The agent chooses the spelling, and must not choose the verdict.
 */
export function readingsOf(call: Call): (approver: Approver) => Call[] {
  const { args, preview, lookups, newRecipients } = call;
  const texts = new Set<string>();
  const json = JSON.stringify({ args, preview, lookups, newRecipients }, (_key, value) => {
    if (typeof value === "string" && value.length <= MAX_TEXT_CHARS) texts.add(value);
    return value;
  });
  const forms = [...texts].map((text) => ({ text, address: personKey(text), skeleton: skeletonOf(text) }));

  return (approver) => {
    const addresses = namesOf(approver);
    const attributes = Object.values(approver.attributes).map((own) => ({ own, skeleton: skeletonOf(own) }));
    const respelt = new Map<unknown, string>();
    for (const { text, address, skeleton } of forms) {
      const own = addresses.includes(address) ? address : attributes.find((each) => each.skeleton === skeleton)?.own;
      if (own !== undefined && own !== text) respelt.set(text, own);
    }
    if (respelt.size === 0) return [call];
    return [call, { ...call, ...JSON.parse(json, (_key, value) => respelt.get(value) ?? value) }];
  };
}
