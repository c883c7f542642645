import { type ReactNode, useState } from "react";
import { Field } from "../ui/fields.tsx";

const MAX_SHOWN = 200;

export function List({ empty, children }: { empty: string; children: ReactNode[] }) {
  return children.length > 0 ? <ul className="card identity-list">{children}</ul> : <p className="muted">{empty}</p>;
}

interface SearchProps<One> {
  label: string;
  empty: string;
  all: One[];
  wordsOf: (one: One) => string[];
  children: (one: One) => ReactNode;
}

export function SearchableList<One>({ label, empty, all, wordsOf, children }: SearchProps<One>) {
  const [search, setSearch] = useState("");
  const wanted = search.trim().toLowerCase();
  const found = all.filter((one) => wordsOf(one).join(" ").toLowerCase().includes(wanted));
  return (
    <>
      {all.length > 0 && <Field label={label} type="search" verbatim value={search} onChange={setSearch} />}
      <List empty={all.length > 0 ? "Nothing matches." : empty}>{found.slice(0, MAX_SHOWN).map(children)}</List>
      {found.length > MAX_SHOWN && <p className="muted">And {found.length - MAX_SHOWN} more. Search to find them.</p>}
    </>
  );
}

export function Item({ title, detail, children }: { title: ReactNode; detail?: ReactNode; children?: ReactNode }) {
  return (
    <li>
      <div>
        <div className="identity-title">{title}</div>
        <div className="hint">{detail}</div>
      </div>
      <div className="identity-actions">{children}</div>
    </li>
  );
}
