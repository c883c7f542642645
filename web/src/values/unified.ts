import { diffArrays } from "diff";

/** The exact search is quadratic in the changed lines, so it stops at this many: in a whole text, and between anchors. */
const MAX_EDITS = 1000;
const MAX_EDITS_BETWEEN = 50;
const CONTEXT_LINES = 3;

interface Part {
  sign: "+" | "-" | " ";
  lines: string[];
}
/** A line's place before, and after. */
type Anchor = [before: number, after: number];

/** Each keeps its line break, so that a missing last one is a change. */
const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** A diff as text, with long unchanged stretches left out. */
export function unified(before: string, after: string): string {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  return (exactParts(old, fresh, MAX_EDITS) ?? anchoredParts(old, fresh))
    .flatMap(({ sign, lines }) => {
      const signed = (some: string[]) => some.map((line) => `${sign} ${line.replace(/\n$/, "")}`);
      const skipped = lines.length - 2 * CONTEXT_LINES;
      if (sign !== " " || skipped < 2) return signed(lines);
      const [first, last] = [lines.slice(0, CONTEXT_LINES), lines.slice(-CONTEXT_LINES)];
      return [...signed(first), `⋯ ${skipped} unchanged lines`, ...signed(last)];
    })
    .join("\n");
}

function exactParts(before: string[], after: string[], maxEditLength: number): Part[] | undefined {
  return diffArrays(before, after, { maxEditLength })?.map(({ added, removed, value }) => ({
    sign: added ? "+" : removed ? "-" : " ",
    lines: value,
  }));
}

/** Patience diff: lines that stand once in each text tie the two together, and only the gaps are searched. */
function anchoredParts(before: string[], after: string[]): Part[] {
  const parts: Part[] = [];
  function add({ sign, lines }: Part) {
    const last = parts.at(-1);
    if (last?.sign !== sign) parts.push({ sign, lines });
    else for (const line of lines) last.lines.push(line);
  }
  let from: Anchor = [0, 0];
  for (const to of [...anchorsOf(before, after), [before.length, after.length] satisfies Anchor]) {
    const [old, fresh] = [before.slice(from[0], to[0]), after.slice(from[1], to[1])];
    const replaced: Part[] = [
      { sign: "-", lines: old },
      { sign: "+", lines: fresh },
    ];
    if (old.length + fresh.length > 0) (exactParts(old, fresh, MAX_EDITS_BETWEEN) ?? replaced).forEach(add);
    add({ sign: " ", lines: before.slice(to[0], to[0] + 1) });
    from = [to[0] + 1, to[1] + 1];
  }
  return parts;
}

/** The longest series of such lines that is in the same order in both. */
function anchorsOf(before: string[], after: string[]): Anchor[] {
  const placesAfter = uniquePlaces(after);
  type Series = { anchor: Anchor; earlier: Series | undefined };
  /** For each length, the series that ends soonest. */
  const best: Series[] = [];
  for (const [line, place] of uniquePlaces(before)) {
    const placeAfter = placesAfter.get(line) ?? -1;
    if (place < 0 || placeAfter < 0) continue;
    let [low, high] = [0, best.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((best[middle] as Series).anchor[1] < placeAfter) low = middle + 1;
      else high = middle;
    }
    best[low] = { anchor: [place, placeAfter], earlier: best[low - 1] };
  }
  const anchors: Anchor[] = [];
  for (let series = best.at(-1); series; series = series.earlier) anchors.push(series.anchor);
  return anchors.reverse();
}

/** A repeated line has -1. */
function uniquePlaces(lines: string[]): Map<string, number> {
  const places = new Map<string, number>();
  for (const [at, line] of lines.entries()) places.set(line, places.has(line) ? -1 : at);
  return places;
}
