/** From a start, up to but without an end. */
export type Span = [start: number, end: number];

const MIN_NEEDLE_CHARS = 4;
/** A longer needle is sought piece by piece, which bounds the work at each place in a text. */
const PIECE_CHARS = 256;

function piecesOf(needle: string): string[] {
  const count = Math.max(1, Math.floor(needle.length / PIECE_CHARS));
  return Array.from({ length: count }, (_, at) =>
    needle.slice(at * PIECE_CHARS, at === count - 1 ? undefined : (at + 1) * PIECE_CHARS),
  );
}

/** Of the last four characters: each step moves the earlier ones up by a byte. */
const roll = (hash: number, code: number) => (hash << 8) ^ code;

/**
 * Finds every place where any of the needles stands, in one pass however many and long they are. One pattern of them all
 * would be too large to compile, and a search for each would be quadratic. Too short a needle is ignored.
 */
export function finderOf(needles: string[]): (text: string) => Span[] {
  const sorted = [...new Set(needles.filter(({ length }) => length >= MIN_NEEDLE_CHARS).flatMap(piecesOf))].sort();
  const bits = Math.min(24, 10 + Math.ceil(Math.log2(sorted.length + 1)));
  const slotOf = (hash: number) => Math.imul(hash, 0x9e3779b1) >>> (32 - bits);
  const mayBegin = new Uint8Array(2 ** bits);
  /** For each needle, the longest other that it begins with, or -1. */
  const shorter: number[] = [];

  /** Whichever needles begin a text also begin the last needle that sorts no later than it. */
  function longestBeginning(text: string, last: number): number {
    let at = last;
    while (at >= 0 && !text.startsWith(sorted[at] as string)) at = shorter[at] as number;
    return at;
  }
  for (const [at, needle] of sorted.entries()) {
    shorter.push(longestBeginning(needle, at - 1));
    let hash = 0;
    for (let char = 0; char < MIN_NEEDLE_CHARS; char++) hash = roll(hash, needle.charCodeAt(char));
    mayBegin[slotOf(hash)] = 1;
  }

  function lastUpTo(text: string): number {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] as string) <= text) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  return (text) => {
    const spans: Span[] = [];
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const start = at + 1 - MIN_NEEDLE_CHARS;
      if (start < 0 || mayBegin[slotOf(hash)] === 0) continue;
      const ahead = text.slice(start, start + 2 * PIECE_CHARS);
      const needle = sorted[longestBeginning(ahead, lastUpTo(ahead))];
      if (needle) addSpan(spans, [start, start + needle.length]);
    }
    return spans;
  };
}

/** For spans that come in the order of their starts. Those that touch become one. */
export function addSpan(spans: Span[], span: Span): void {
  const last = spans.at(-1);
  if (last && span[0] <= last[1]) last[1] = Math.max(last[1], span[1]);
  else spans.push(span);
}
