import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import type { Change, ChangeResult, Directory } from "../../../src/protocol/identity.ts";
import { get, post } from "../api/client.ts";
import { useMe } from "../api/queries.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog, FormDialog } from "../ui/Dialog.tsx";
import { Literal } from "../ui/Literal.tsx";
import { Time } from "../ui/time.tsx";
import { postProven } from "./passkey.ts";

export function useDirectory() {
  return useQuery({ queryKey: ["directory"], queryFn: () => get<Directory>("/v1/directory") });
}

export function useIsAdmin(): boolean {
  return useMe().roles.includes("admin");
}

/** A mutation that stays pending until the page shows what it did. */
export function useRefreshing<Result, Input = void>(run: (input: Input) => Promise<Result>) {
  const client = useQueryClient();
  return useMutation({ mutationFn: run, onSettled: () => client.invalidateQueries() });
}

/** A button, and the dialog that it opens. */
export function Opens(props: {
  label: string;
  of?: string;
  variant?: "primary" | "danger";
  children: (close: () => void) => ReactNode;
}) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button
        variant={props.variant}
        aria-label={props.of && `${props.label} ${props.of}`}
        onPress={() => setOpen(true)}
      >
        {props.label}
      </Button>
      {open && props.children(() => setOpen(false))}
    </>
  );
}

interface ChangeDialogProps {
  title: string;
  submitLabel: string;
  danger?: boolean;
  /** Called on submitting, when the form's fields are valid. */
  change: () => Change;
  onClose: () => void;
  children: ReactNode;
}

export function ChangeDialog({ change, ...dialog }: ChangeDialogProps) {
  const status = useRefreshing(() => {
    const body = { change: change() };
    return (body.change.kind === "person.revoke" ? post : postProven)<ChangeResult>("/v1/changes", body);
  });
  if (status.data && saysMore(status.data)) return <ResultDialog result={status.data} onClose={dialog.onClose} />;
  const submit = () => status.mutate(undefined, { onSuccess: (result) => saysMore(result) || dialog.onClose() });
  return <FormDialog {...dialog} status={status} onSubmit={submit} />;
}

/** A button for a change that has no fields. */
export function ChangeButton({
  label,
  of,
  change,
  danger,
}: {
  label: string;
  of?: string;
  change: Change;
  danger?: boolean;
}) {
  return (
    <Opens label={label} of={of} variant={danger ? "danger" : undefined}>
      {(close) => (
        <ChangeDialog
          title={of ? `${label} ${of}` : label}
          submitLabel={label}
          danger={danger}
          change={() => change}
          onClose={close}
        >
          <p>
            <Described change={change} />
          </p>
        </ChangeDialog>
      )}
    </Opens>
  );
}

export function saysMore({ waiting, review, link, token }: ChangeResult): boolean {
  return Boolean(waiting ?? review ?? link ?? token);
}

export function ResultDialog({
  result: { waiting, review, link, token, code },
  onClose,
}: {
  result: ChangeResult;
  onClose: () => void;
}) {
  const secret = link ?? token ?? code;
  const copy = useMutation({ mutationFn: (text: string) => navigator.clipboard.writeText(text) });
  return (
    <Dialog
      title={link ? "Enrolment link" : token ? "Agent token" : `Waiting for ${review ? "a review" : "a second admin"}`}
      onClose={onClose}
    >
      <p>
        {link && "Give it to that person alone. It works once, within 24 hours, and is shown only now."}
        {waiting && "Nothing has changed yet. Another admin can confirm this under People, within 24 hours. "}
        {token &&
          `Set this token as COUNTERSIGN_TOKEN where the agent runs. It is shown only now${waiting ? ", and works once they have confirmed" : ""}.`}
        {code &&
          "That admin gets the link, which works only with this code. Give the code to the person yourself, never to that admin. It is shown only now."}
        {review && (
          <>
            {" Nothing changes until "}
            <Link to="/actions/$id" params={{ id: review }}>
              this action
            </Link>
            {" is approved."}
          </>
        )}
      </p>
      {secret && <code className="identity-code">{secret}</code>}
      <div className="buttons">
        {secret && (
          <Button onPress={() => copy.mutate(secret)}>
            {copy.isSuccess ? "Copied" : copy.isError ? "Select it to copy" : "Copy"}
          </Button>
        )}
        <Button variant="primary" onPress={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

/** What a change does, in a sentence. */
export function Described({ change }: { change: Change }) {
  const period = change.kind === "person.handover" && change.period;
  return (
    <>
      <Literal text={describe(change)} />
      {period && (
        <>
          {" "}
          from {period.from ? <Time at={period.from} /> : "now"} until <Time at={period.until} />.
        </>
      )}
    </>
  );
}

function describe(change: Change): string {
  switch (change.kind) {
    case "person.add":
      return `Make a link that signs in as ${change.email}${change.roles.length > 0 ? `, and give them: ${change.roles.join(", ")}` : ""}.`;
    case "person.roles":
      return `Set the roles of ${change.email} to: ${change.roles.join(", ") || "none"}.`;
    case "person.attributes":
      return `Set the attributes of ${change.email} to ${JSON.stringify(change.attributes)}.`;
    case "person.handover":
      return change.period
        ? `Let ${change.period.deputy} decide for ${change.email}`
        : `End the handover of ${change.email}.`;
    case "person.disable":
      return `Disable ${change.email}: their sign-ins end, their votes stop counting, and their agents' calls are denied.`;
    case "person.enable":
      return `Enable ${change.email}, with the roles and passkeys that they had.`;
    case "person.unlink":
      return `Part ${change.email} from their provider account. The next account with this verified address takes its place.`;
    case "person.revoke":
      return change.credential
        ? "It stops working at once."
        : `End every sign-in, token and link of ${change.email}, and the access of their applications.`;
    case "person.revoke-passkey":
      return `Its votes on unreleased actions stop counting, and the other sign-ins of ${change.email} end, with the access of their applications.`;
    case "agent.add":
    case "agent.change": {
      const verb = change.kind === "agent.add" ? "Add" : "Change";
      return `${verb} the agent ${change.name}: owned by ${change.owner}, acting for ${change.actsForOthers ? "anyone" : "them alone"}.`;
    }
    case "agent.disable":
      return `Disable ${change.name}: its token is refused, and none of its actions is released.`;
    case "agent.enable":
      return `Enable ${change.name}, with the token that it had.`;
    case "agent.rotate":
      return `Give ${change.name} a new token. The present one ${change.keepOld ? "works until it is revoked" : "stops working"}.`;
    case "agent.revoke":
      return `Revoke ${change.keepNewest ? "the older token" : "every token"} of ${change.name}.`;
  }
}
