import type { Logged } from "./entries.ts";
import type { LoggedReview } from "./seats.ts";

/** What the log says of a proposal, be it a call's or an envelope's. */
export type Origin = Pick<Logged, "digest" | "tool" | "contract" | "agent" | "requester" | "run" | "accessGrant">;

export function originOf({ digest, tool, contract, agent, requester, run, accessGrant }: Logged): Origin {
  return { digest, tool, contract, agent, requester, run, accessGrant };
}

/** An `envelope.opened` entry. */
export interface Opening {
  time: string;
  form: string;
  expiresAt: string;
  contracts: Record<string, string>;
  count?: number;
  acrossRuns?: boolean;
  actions?: { digest: string }[];
}

export interface OpenEnvelope extends Opening {
  /** The action that opened it. */
  approval: Origin & { reviews: LoggedReview[] };
  used: number;
}

/** Why an envelope cannot stand in for a call's reviews at this time, as far as the log alone can tell. */
export function whyOutside(envelope: OpenEnvelope, call: Origin & { waived: LoggedReview[] }, time: string) {
  const { approval, actions, contracts, acrossRuns, form } = envelope;
  if (time >= envelope.expiresAt) return "had expired";
  const isNamed = actions
    ? actions.some(({ digest }) => digest === call.digest)
    : contracts[call.tool ?? ""] === call.contract;
  const isTheirs = (["agent", "requester", "accessGrant"] as const).every((name) => approval[name] === call[name]);
  if (!isNamed || !isTheirs) return "was for other calls";
  if (!actions && !acrossRuns && approval.run !== call.run) return "was for another run";
  const unmet = call.waived.find(({ name }) => !approval.reviews.some((review) => review.name === name));
  if (unmet && form !== "break-glass") return `was not approved under the review ${unmet.name}`;
  return envelope.used > (envelope.count ?? Infinity) ? "was used up" : undefined;
}
