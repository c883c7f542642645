import { lastRolesOf, namesOf, PEOPLE, personKey } from "../identity/people.ts";
import type { Authority } from "../lifecycle/eligibility.ts";
import type { Action, Payload } from "../store/actions.ts";
import { approverAt, giversOf, holdsPasskey } from "./approvers.ts";
import { callOf } from "./draft.ts";
import type { Gate, Moment } from "./gate.ts";
import { personAt } from "./people.ts";
import { readingsOf } from "./respell.ts";
import { toolOf } from "./tools.ts";

type Call = Pick<Action, "tool" | "agent" | "requester"> & {
  payload: { value: Pick<Payload, "args" | "sight" | "money"> };
};

export function authorityOver(gate: Gate, moment: Moment, action: Call): Authority {
  const { records } = moment;
  const policy = gate.policy(records);
  let readings: ReturnType<typeof readingsOf> | undefined;
  return {
    approver: (email, votedAt) => approverAt(moment, email, votedAt),
    holdsPasskey: (email, passkey) => holdsPasskey(moment, email, passkey),
    givers: (email) => giversOf(moment, email).map((giver) => giver.email),
    conflicted(review, approver) {
      if (review.conflicts.length === 0) return false;
      const tool = toolOf(gate, policy, action.tool);
      if (!tool) return true;
      // The conditions are about calls, and are tried on each one that the envelope would cover.
      if (tool.envelope) return false;
      const { args, sight } = action.payload.value;
      readings ??= readingsOf({ ...callOf(moment, policy, tool, action, args), ...sight });
      // A role that bars a person goes on barring them once it is stale.
      const known = lastRolesOf(personAt(moment, approver.email));
      const roleSets = known.length === approver.roles.length ? [known] : [approver.roles, known];
      return readings(approver).some((call) =>
        roleSets.some((roles) =>
          namesOf(approver).some((email) => policy.conflicted(review, call, { ...approver, email, roles })),
        ),
      );
    },
    limit(tier, role, email, standIn) {
      const under = (name: string) => policy.approvalLimit(tier, role, name, action.payload.value.money);
      // A personal limit that the policy sets under a later address binds too.
      const hasOwn = (name: string) => Object.keys(policy.config.approvalLimits.people).map(personKey).includes(name);
      const names = [
        ...(records.get(PEOPLE, email)?.aliases ?? []),
        ...(standIn ? namesOf(personAt(moment, standIn)) : []),
      ];
      return (
        names
          .filter(hasOwn)
          .map(under)
          .find(({ fits }) => !fits) ?? under(email)
      );
    },
  };
}
