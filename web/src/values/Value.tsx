import "./values.css";
import { memo } from "react";
import type { Json } from "../../../src/protocol/json.ts";
import { Icon, icons } from "../ui/Icon.tsx";
import { Literal } from "../ui/Literal.tsx";
import { isRecord, jsonText, MAX_WEIGHT, shapeOf } from "./json.ts";
import { type Entry, kindOf, MAX_INLINE_LENGTH } from "./kinds.ts";
import { TextBlock } from "./TextBlock.tsx";

/** Deeper rows would leave a phone no width for their values. */
const MAX_DEPTH = 4;

const LOOKS_LIKE_ANOTHER_TYPE = /^(true|false|null|\[\]|\{\}|-?\d+(\.\d+)?)$/;

function Line({ text }: { text: string }) {
  if (text === "") return <span className="value-note">empty text</span>;
  if (text.trim() !== text) {
    return (
      <span className="spaced">
        <Literal text={text} />
      </span>
    );
  }
  return (
    <>
      <Literal text={text} /> {LOOKS_LIKE_ANOTHER_TYPE.test(text) && <span className="value-note">text</span>}
    </>
  );
}

/** Any JSON value, whole. `name` only hints at its kind. */
export const Value = memo(function Value({ name = "", value }: { name?: string; value: Json }) {
  if (typeof value === "string") {
    const kind = kindOf(name, value);
    return kind ? <TextBlock text={value} kind={kind} /> : <Line text={value} />;
  }
  const { nodes, weight, depth } = shapeOf(value);
  if (weight > MAX_WEIGHT || depth > MAX_DEPTH) return <TextBlock text={jsonText(value)} kind="JSON" />;
  if (nodes > 1 && Array.isArray(value)) return <ol className="items">{value.map(item)}</ol>;
  if (nodes > 1 && isRecord(value)) return <Entries entries={Object.entries(value)} />;
  return <code className="scalar">{jsonText(value)}</code>;
});

function item(value: Json, position: number) {
  return (
    <li key={position}>
      <Value value={value} />
    </li>
  );
}

function needsRoom([name, value]: Entry): boolean {
  if (name.length > MAX_INLINE_LENGTH) return true;
  if (typeof value === "string") return kindOf(name, value) !== undefined;
  const { depth, nodes } = shapeOf(value);
  return depth > 1 || nodes > 8 || (depth === 1 && isRecord(value));
}

interface EntriesProps {
  entries: Entry[];
  secrets?: string[];
  /** Names that follow all the others. */
  last?: readonly string[];
}

/** Short values come first, so that a long one cannot push them out of sight. */
export function Entries({ entries, secrets = [], last = [] }: EntriesProps) {
  const rows = entries.map((entry) => ({ name: entry[0], value: entry[1], wide: needsRoom(entry) }));
  return (
    <dl className="entries">
      {rows
        .sort(
          (a, b) => Number(last.includes(a.name)) - Number(last.includes(b.name)) || Number(a.wide) - Number(b.wide),
        )
        .map(({ name, value, wide }) => (
          <div key={name} data-wide={wide} data-subject={name === "subject"}>
            <dt>
              {name.length > MAX_INLINE_LENGTH ? (
                <TextBlock text={name} kind="Text" />
              ) : (
                <Literal text={name || '""'} />
              )}
            </dt>
            <dd>
              <Value name={name} value={value} />
              {secrets.includes(name) && (
                <span className="value-note">
                  <Icon path={icons.lock} /> secret
                </span>
              )}
            </dd>
          </div>
        ))}
    </dl>
  );
}
