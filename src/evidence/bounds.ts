import { Decimal } from "../policy/decimal.ts";
import { parseDuration } from "../policy/duration.ts";
import { encloses } from "../policy/envelopes/match.ts";
import type { Money } from "../policy/types.ts";
import { canonical, digestOf } from "../protocol/digest.ts";
import type { Envelope } from "../protocol/envelopes.ts";
import { EvidenceError } from "./checkpoint.ts";
import type { Logged } from "./entries.ts";
import type { Opening } from "./envelopes.ts";
import type { Receipt } from "./receipt.ts";

/** The checks that take arguments and amounts, which a receipt has and the log has not. */
export function checkBounds({ id, action, money, envelope }: Receipt, entries: Logged[]): void {
  if (!action) return;
  const entriesOf = (wanted: string | undefined) => entries.filter((entry) => entry.action === wanted);
  checkLimits(entriesOf(id), money);
  if (!envelope) return;

  const { cover, envelope: envelopeId } = entriesOf(id).find(({ type }) => type === "action.released") ?? {};
  const its = entriesOf(envelopeId);
  if (!envelopeId || digestOf(envelope) !== its[0]?.digest) {
    throw new EvidenceError("The receipt's envelope is not the one that the call was released under.");
  }
  const terms = envelope.args as Envelope;
  const { total, currency, actions } = terms;
  checkLimits(its, total === undefined ? undefined : { amount: String(total), currency });
  if (!isOpenedAs(its.find(({ type }) => type === "envelope.opened") as Logged & Opening, terms)) {
    throw new EvidenceError(`The ${cover} ${envelopeId} was opened on other terms than were approved.`);
  }
  // A break-glass that names digests has no other bounds, and the history has matched those.
  if (actions) return;
  if (!encloses(terms, action.tool, action.args, money) || new Decimal(money?.amount ?? 0).gt(total ?? 0)) {
    throw new EvidenceError(`${id} was released, but it is outside the bounds of its ${cover}, ${envelopeId}.`);
  }
}

function checkLimits(entries: Logged[], money: Money | undefined): void {
  for (const { type, action, by, limit } of entries) {
    if (type !== "action.approved" || limit === undefined) continue;
    const [most = "", currency] = limit.split(" ");
    if (money && money.currency === currency && new Decimal(money.amount).lte(most)) continue;
    throw new EvidenceError(`${by} approved ${action}, but its amount is not within their limit of ${limit}.`);
  }
}

function isOpenedAs(opening: Opening, terms: Envelope): boolean {
  const stated = ({ count, acrossRuns, actions }: Opening | Envelope) => canonical({ count, acrossRuns, actions });
  const periodMs = Date.parse(opening.expiresAt) - Date.parse(opening.time);
  return stated(opening) === stated(terms) && periodMs <= (parseDuration(terms.period) ?? 0);
}
