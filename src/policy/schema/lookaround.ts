import { type AST, RegExpParser } from "@eslint-community/regexpp";

/*
 * Matches patterns with lookahead or lookbehind, which RE2 refuses, in linear time. A pattern becomes an automaton whose
 * paths are all followed at once. One pass over the text for each lookaround finds every place where it holds.
 */

/** With counted repeats written out. */
const MAX_STATES = 20_000;

interface Subject {
  codes: Uint32Array;
  /** For each lookaround that was asked about, a 1 at every place where its body matches. */
  places: Map<State, Uint8Array>;
}

interface State {
  id: number;
  /** It reads one character. Any other state passes straight on, unless `holds` says no. */
  takes: ((code: number) => boolean) | undefined;
  holds: ((subject: Subject, at: number) => boolean) | undefined;
  next: State[];
}

const END: State = { id: 0, takes: undefined, holds: undefined, next: [] };

/** Throws if the pattern is malformed, has a backreference or is too large. */
export function compileLookaround(source: string, unicode: boolean): (text: string) => boolean {
  let size = 1;
  const isWord = characterTest("\\w", unicode);
  const tests = new Map<AST.Node, State["takes"]>();
  const bodies = new Map<AST.Node, State>();

  function state(next: State[], takes?: State["takes"], holds?: State["holds"]): State {
    if (size >= MAX_STATES) throw new Error("The pattern is too large.");
    return { id: size++, takes, holds, next };
  }

  function either({ alternatives }: { alternatives: AST.Alternative[] }, next: State, backwards: boolean): State {
    const chain = ({ elements }: AST.Alternative) =>
      (backwards ? elements : elements.toReversed()).reduce((rest, one) => element(one, rest, backwards), next);
    return state(alternatives.map(chain));
  }

  function element(node: AST.Element, next: State, backwards: boolean): State {
    if (node.type === "Backreference") throw new Error("No backreference can be matched in linear time.");
    if (node.type === "Group" || node.type === "CapturingGroup") return either(node, next, backwards);
    if (node.type === "Quantifier") return repeat(node, next, backwards);
    if (node.type === "Assertion") return state([next], undefined, assertion(node));
    if (node.type === "Character") return state([next], (code) => code === node.value);
    if (!tests.has(node)) tests.set(node, characterTest(node.raw, unicode));
    return state([next], tests.get(node));
  }

  function repeat({ element: body, min, max }: AST.Quantifier, next: State, backwards: boolean): State {
    let first = next;
    if (max === Infinity) {
      first = state([next]);
      first.next.push(element(body, first, backwards));
    } else for (let left = max - min; left > 0; left--) first = state([next, element(body, first, backwards)]);
    for (let left = min; left > 0; left--) first = element(body, first, backwards);
    return first;
  }

  function assertion(node: AST.Assertion): State["holds"] {
    if (node.kind === "word") {
      return ({ codes }, at) => (isWord(codes[at - 1] ?? 0) !== isWord(codes[at] ?? 0)) !== node.negate;
    }
    if (node.kind !== "lookahead" && node.kind !== "lookbehind") {
      return node.kind === "start" ? (_, at) => at === 0 : ({ codes }, at) => at === codes.length;
    }
    // Read from its end, a lookahead's body finishes wherever it could start.
    const backwards = node.kind === "lookahead";
    const body = bodies.get(node) ?? either(node, END, backwards);
    bodies.set(node, body);
    return (subject, at) => {
      if (!subject.places.has(body)) subject.places.set(body, endsOf(body, size, subject, backwards));
      return (subject.places.get(body)?.[at] === 1) !== node.negate;
    };
  }

  const pattern = new RegExpParser({ ecmaVersion: 2024 }).parsePattern(source, 0, source.length, { unicode });
  const first = either(pattern, END, false);
  return (text) => endsOf(first, size, { codes: codesOf(text, unicode), places: new Map() }, false).includes(1);
}

/** A 1 at every place where a match ends, wherever it began. */
function endsOf(first: State, size: number, subject: Subject, backwards: boolean): Uint8Array {
  const { codes } = subject;
  const ends = new Uint8Array(codes.length + 1);
  const reachedAt = new Int32Array(size).fill(-1);
  let [here, onward]: [State[], State[]] = [[], []];
  for (let step = 0; step <= codes.length; step++) {
    const at = backwards ? codes.length - step : step;
    const code = step < codes.length ? codes[backwards ? at - 1 : at] : undefined;
    for (let one: State | undefined = first; one; one = here.pop()) {
      if (reachedAt[one.id] === at) continue;
      reachedAt[one.id] = at;
      if (one === END) ends[at] = 1;
      else if (one.takes) {
        if (code !== undefined && one.takes(code)) onward.push(one.next[0] as State);
      } else if (!one.holds || one.holds(subject, at)) for (const next of one.next) here.push(next);
    }
    [here, onward] = [onward, here];
  }
  return ends;
}

/** JavaScript's own engine says what a class or an escape stands for. */
function characterTest(source: string, unicode: boolean): (code: number) => boolean {
  const expression = new RegExp(source, unicode ? "u" : "");
  const test = (code: number) => expression.test(String.fromCodePoint(code));
  const ascii = Array.from({ length: 128 }, (_, code) => test(code));
  return (code) => ascii[code] ?? test(code);
}

function codesOf(text: string, unicode: boolean): Uint32Array {
  const codes = new Uint32Array(text.length);
  let count = 0;
  for (let at = 0; at < text.length; at++) {
    const code = unicode ? (text.codePointAt(at) as number) : text.charCodeAt(at);
    if (code > 0xffff) at++;
    codes[count++] = code;
  }
  return codes.subarray(0, count);
}
