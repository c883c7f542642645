import { type ReactNode, useState } from "react";
import { Button } from "../ui/Button.tsx";
import { Field, Select } from "../ui/fields.tsx";

/** A text area lays out all of its text, which takes seconds for a megabyte. */
export const MAX_PART_LENGTH = 20_000;
/** Parts end with a line where they can, and never inside a character. */
const PARTS = new RegExp(`.{1,${MAX_PART_LENGTH}}$|.{0,${MAX_PART_LENGTH}}\\n|.{1,${MAX_PART_LENGTH}}`, "gsu");

interface Props {
  initial: string;
  onChange: (whole: string) => void;
  /** Draws the box for the part that is shown. */
  children: (part: { value: string; onChange: (text: string) => void }) => ReactNode;
}

/** Edits a long text one part at a time. */
export function LongText({ initial, onChange, children }: Props) {
  const [parts, setParts] = useState<string[]>(() => initial.match(PARTS) ?? []);
  const [shown, setShown] = useState(0);
  const [missing, setMissing] = useState(false);
  function change(next: string[]) {
    setParts(next);
    onChange(next.join(""));
  }
  function find(wanted: string) {
    let place = parts.join("").indexOf(wanted);
    setMissing(place < 0);
    if (wanted === "" || place < 0) return;
    setShown(
      parts.findIndex(({ length }) => {
        place -= length;
        return place < 0;
      }),
    );
  }
  function clear() {
    setShown(0);
    change([""]);
  }
  const options = parts.map((_, at) => ({ value: String(at), label: `${at + 1} of ${parts.length}` }));
  return (
    <>
      {parts.length > 1 && (
        <>
          <p className="hint">The next value is long, so its box shows one part at a time. All parts are saved.</p>
          <div className="field-pairs">
            <Select label="Part" options={options} value={String(shown)} onChange={(at) => setShown(Number(at))} />
            <Field
              label="Go to the part with"
              hint={missing && "No part has that."}
              verbatim
              onChange={find}
              onKeyDown={(event) => (event.key === "Enter" ? event.preventDefault() : event.continuePropagation())}
            />
          </div>
        </>
      )}
      {children({
        value: parts[shown] ?? "",
        onChange: (text) => change(parts.map((part, at) => (at === shown ? text : part))),
      })}
      {parts.length > 1 && <Button onPress={clear}>Clear all parts</Button>}
    </>
  );
}
