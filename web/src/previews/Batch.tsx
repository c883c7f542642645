import { useMutation, useQueries, useQueryClient } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import type { InboxItem, Packet } from "../../../src/protocol/packet.ts";
import { ReasonField } from "../action/CommandDialog.tsx";
import { LABELS } from "../action/commands.ts";
import { decide, packetQuery, send } from "../action/requests.ts";
import { usePages } from "../api/queries.ts";
import { Button } from "../ui/Button.tsx";
import { FormDialog } from "../ui/Dialog.tsx";
import { Literal } from "../ui/Literal.tsx";
import { Page } from "../ui/Page.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { BatchItem } from "./BatchItem.tsx";

/** More than this on one page would no longer be read. */
const AT_ONCE = 20;
const COMMANDS = ["cancel", "reject", "approve"] as const;
type Command = (typeof COMMANDS)[number];

/** Cancel is for what sits in its undo window, as on an action's own page. */
const applies = (command: Command, { you, action }: Packet) =>
  you[command] && (command !== "cancel" || action.state === "scheduled");

export function Batch({ tool }: { tool: string }) {
  const waiting = usePages<InboxItem>("/v1/inbox", { view: "mine", tool, limit: String(AT_ONCE) });
  // The page holds still: what arrives later waits until it is asked for, and is never selected unseen.
  const [ids, setIds] = useState<string[]>();
  const current = waiting.data?.map(({ id }) => id);
  if (!ids && current && waiting.isFetchedAfterMount) setIds(current);
  const queries = useQueries({ queries: (ids ?? []).map(packetQuery) });
  const packets = queries.flatMap(({ data, error }) => (data && !error ? data : []));
  const [selected, setSelected] = useState<string[]>([]);
  const [refusals, setRefusals] = useState<Record<string, Error>>({});
  const [asked, setAsked] = useState<{ command: Command; packets: Packet[] }>();

  const open = packets.filter((packet) => COMMANDS.some((command) => applies(command, packet)));
  const chosen = open.filter(({ action }) => selected.includes(action.id));
  const allChosen = chosen.length === open.length && open.length > 0;
  const later = current?.filter((id) => !ids?.includes(id)) ?? [];

  return (
    <div className="action">
      <Page
        title={tool}
        description="Each action is decided by its own digest, and has its own outcome."
        actions={
          <Button
            isDisabled={open.length === 0}
            onPress={() => setSelected(allChosen ? [] : open.map(({ action }) => action.id))}
          >
            {allChosen ? "Select none" : "Select all"}
          </Button>
        }
      >
        {!ids && (waiting.error ? <Failure error={waiting.error} retry={waiting.refetch} /> : <Loading />)}
        {ids?.length === 0 && <Empty title="No action of this tool is waiting for you" />}
        {ids?.map((id, at) => (
          <BatchItem
            key={id}
            query={queries[at]}
            refusal={refusals[id]}
            selectable={open.some(({ action }) => action.id === id)}
            selected={selected.includes(id)}
            onSelect={(wanted) => setSelected(wanted ? [...selected, id] : selected.filter((other) => other !== id))}
          />
        ))}
        {ids && later.length === 0 && waiting.hasNextPage && (
          <p className="muted">More may be waiting. They can be shown once these are decided.</p>
        )}
        {later.length > 0 && (
          <div className="show-more">
            <Button onPress={() => setIds(current)}>Show what is waiting now</Button>
          </div>
        )}
      </Page>
      <section className="decision" aria-label="Decision">
        <div className="decision-row">
          <p className="standing">
            <strong role="status">{`${chosen.length} of ${open.length} selected.`}</strong>{" "}
            <Link to="/">Back to the queue</Link>
          </p>
          <div className="decision-buttons">
            {COMMANDS.map((command) => {
              const those = chosen.filter((packet) => applies(command, packet));
              return (
                <Button
                  key={command}
                  variant={command === "approve" ? "primary" : "danger"}
                  isDisabled={those.length === 0}
                  onPress={() => setAsked({ command, packets: those })}
                >
                  {LABELS[command]}
                </Button>
              );
            })}
          </div>
        </div>
        {asked && (
          <Confirmation
            {...asked}
            onClose={() => setAsked(undefined)}
            onDone={(refused) => {
              setRefusals(refused);
              setSelected([]);
              setAsked(undefined);
            }}
          />
        )}
      </section>
    </div>
  );
}

interface ConfirmationProps {
  command: Command;
  packets: Packet[];
  onClose: () => void;
  onDone: (refusals: Record<string, Error>) => void;
}

function Confirmation({ command, packets, onClose, onDone }: ConfirmationProps) {
  const client = useQueryClient();
  const [typed, setTyped] = useState("");
  const reason = typed.trim() || undefined;
  const sending = useMutation({
    async mutationFn() {
      const refusals: Record<string, Error> = {};
      // In turn, since each may ask for a passkey. One refusal does not stop the others.
      for (const packet of packets) {
        await (command === "cancel" ? send(packet, "cancel", { reason }) : decide(packet, command, reason)).catch(
          (error) => {
            refusals[packet.action.id] = error;
          },
        );
      }
      await client.invalidateQueries({ queryKey: ["packet"] });
      return refusals;
    },
    onSuccess: onDone,
  });
  return (
    <FormDialog
      title={`${LABELS[command]} ${packets.length} ${packets.length === 1 ? "action" : "actions"}`}
      submitLabel={LABELS[command]}
      danger={command !== "approve"}
      status={sending}
      onSubmit={() => sending.mutate()}
      onClose={onClose}
    >
      <ul className="chosen">
        {packets.map(({ action }) => (
          <li key={action.id}>
            <Literal text={action.title} />
          </li>
        ))}
      </ul>
      <ReasonField
        required={command === "approve" && packets.some(({ reasonRequired }) => reasonRequired)}
        value={typed}
        onChange={setTyped}
      />
    </FormDialog>
  );
}
