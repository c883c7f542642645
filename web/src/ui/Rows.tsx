import "./rows.css";
import { Link } from "@tanstack/react-router";
import { type ComponentType, memo, type ReactNode, useRef, useState } from "react";
import { useShortcuts } from "../app/shortcuts.ts";
import { Literal } from "./Literal.tsx";
import { usePointerInside } from "./pointer.ts";

interface Item {
  id: string;
  title: string;
}

interface RowsProps<T> {
  items: T[];
  /** The line under the title. */
  Detail: ComponentType<{ item: T }>;
  /** The end of the row. */
  Status: ComponentType<{ item: T }>;
  empty: ReactNode;
}

/** Those shown keep their places, with fresh data where there is any, and newcomers follow. */
function keepPlaces<T extends Item>(shown: T[], items: T[]): T[] {
  return [...new Map([...shown, ...items].map((item) => [item.id, item])).values()];
}

/** A live list of links to actions. It is put back in order only once the pointer and the focus have left it. */
export function Rows<T extends Item>({ items, Detail, Status, empty }: RowsProps<T>) {
  const list = useRef<HTMLUListElement>(null);
  const inside = usePointerInside(list);
  const [focused, setFocused] = useState(false);
  const steady = inside || focused;
  const [view, setView] = useState({ items, steady, shown: keepPlaces([], items) });
  if (view.items !== items || view.steady !== steady) {
    setView({ items, steady, shown: keepPlaces(steady ? view.shown : [], items) });
  }

  function moveFocus(step: number) {
    const links = Array.from(list.current?.querySelectorAll("a") ?? []);
    const current = links.indexOf(document.activeElement as HTMLAnchorElement);
    links[current < 0 ? 0 : current + step]?.focus();
  }
  useShortcuts({ j: () => moveFocus(1), k: () => moveFocus(-1) });

  if (view.shown.length === 0) return empty;
  const present = new Set(items.map((item) => item.id));
  return (
    <ul ref={list} className="rows card" onFocus={() => setFocused(true)} onBlur={() => setFocused(false)}>
      {view.shown.map((item) => (
        <Row key={item.id} item={item} isGone={!present.has(item.id)} Detail={Detail} Status={Status} />
      ))}
    </ul>
  );
}

type RowProps<T> = Pick<RowsProps<T>, "Detail" | "Status"> & { item: T; isGone: boolean };

function PlainRow<T extends Item>({ item, isGone, Detail, Status }: RowProps<T>) {
  return (
    <li data-gone={isGone}>
      <Link to="/actions/$id" params={{ id: item.id }} className="row">
        <span className="row-title">
          <Literal text={item.title} />
        </span>
        <span className="row-detail">
          <Detail item={item} />
        </span>
        <span className="row-status">{isGone ? "Moved on" : <Status item={item} />}</span>
      </Link>
    </li>
  );
}

/** An update or a further page then draws only the rows that it changes. */
const Row = memo(PlainRow) as typeof PlainRow;
