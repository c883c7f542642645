import type { ShellArgs, WriteArgs } from "../../../src/protocol/coding-agent.ts";
import type { Packet } from "../../../src/protocol/packet.ts";
import { Literal } from "../ui/Literal.tsx";
import { Section } from "../ui/Page.tsx";
import { Changes, MAX_SEPARATE_CHANGES } from "../values/Changes.tsx";
import { TextBlock } from "../values/TextBlock.tsx";
import { unified } from "../values/unified.ts";

/** The parts of a shell line or a patch that policy held or denied. */
export function HeldParts({ packet: { action, parts = [] } }: { packet: Packet }) {
  const { command, path } = action.args as ShellArgs & WriteArgs;
  const whole = (command ?? path)?.trim();
  if (parts.every((part) => part.text === whole)) return null;
  return (
    <Section title={action.state === "denied" ? "What was denied" : "What was held"}>
      <div className="card">
        {parts.map(({ text, rules }) => (
          <TextBlock
            key={text}
            kind="Text"
            text={text}
            label={<Literal text={rules.join(", ") || "No rule allows it"} />}
          />
        ))}
      </div>
    </Section>
  );
}

/** A coding agent's write, as a diff. */
export function FileChanges({ packet: { action, tool } }: { packet: Packet }) {
  const { path, content, before, edits = [], patch } = action.args as WriteArgs;
  if (tool?.codingAgent !== "write" || (content === undefined && patch === undefined && edits.length === 0))
    return null;
  const changes = edits.map((edit) => ({ ...edit, label: edit.all ? `${path}, everywhere it occurs` : path }));
  if (content !== undefined) {
    const label = before === undefined ? `${path}, replacing anything that is there` : path;
    changes.push({ label, old: before ?? "", new: content });
  }
  return (
    <Section title="Changes">
      <div className="card">
        {changes.length > MAX_SEPARATE_CHANGES ? (
          <TextBlock kind="Diff" text={changes.map(asText).join("\n")} label={<Literal text={path} />} />
        ) : (
          changes.map(diff)
        )}
        {patch !== undefined && <TextBlock kind="Diff" text={patch} label="Patch" />}
      </div>
    </Section>
  );
}

interface FileChange {
  label: string;
  old: string;
  new: string;
  all?: boolean;
}

function asText(change: FileChange, position: number): string {
  return `⋯ edit ${position + 1}${change.all ? ", everywhere it occurs" : ""}\n${unified(change.old, change.new)}`;
}

function diff(change: FileChange, position: number) {
  return <Changes key={position} before={{ [change.label]: change.old }} after={{ [change.label]: change.new }} />;
}
