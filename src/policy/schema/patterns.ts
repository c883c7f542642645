import { RE2JS } from "re2js";
import { remembering } from "../remembering.ts";
import { compileAutomaton } from "./automaton.ts";
import { spendSteps } from "./steps.ts";

export interface Pattern {
  test(text: string): boolean;
}

/** An RE2 expression, which matches in linear time. Undefined if it is malformed or needs backtracking. */
export const compileRe2 = remembering((source) => unlessThrown(() => meteredRe2(source)));

/** A JSON Schema's pattern, in JavaScript's syntax or RE2's. Undefined if it is malformed or needs backtracking. */
export const compilePattern = remembering((source) => {
  const re2 = () => unlessThrown(() => meteredRe2(RE2JS.translateRegExp(withJavaScriptDots(source))));
  const automaton = (unicode: boolean) => unlessThrown(() => ({ test: compileAutomaton(source, unicode) }));
  return (
    (LARGE_COUNT.test(source) ? undefined : re2()) ??
    automaton(true) ??
    re2() ??
    // The `u` flag refuses needless escapes such as `\-`, which many patterns have.
    (/\\[pPu]\{/.test(source) ? undefined : automaton(false))
  );
});

/** RE2 is the quicker engine, but writes a count out: `^.{1,100}$` would take 200 KB. Both write a group out. */
const LARGE_COUNT = /[^)]\{(\d+,)?\d\d|\{(\d+,)?\d{3}/;

/** Building a state of RE2's cache takes about this many times as long for each instruction as running it does. */
const STEPS_TO_CACHE = 5;

/**
 * RE2 has no limit of its own, so each instruction that it fetches is counted. It fetches none for a character that its
 * cache of states answers, which is nearly all of them unless the text keeps many paths open. This leans on the library's
 * insides, so its version is pinned.
 */
function meteredRe2(source: string): Pattern {
  const pattern = RE2JS.compile(source);
  const program: { inst: unknown[] } = pattern.re2().prog;
  const { inst } = program;
  const fetch = (steps: number) => {
    spendSteps(steps);
    return inst;
  };
  Object.defineProperties(program, {
    inst: { get: () => fetch(1) },
    getInst: { value: (at: number) => fetch(STEPS_TO_CACHE)[at] },
  });
  return pattern;
}

/** RE2's dot also takes a carriage return and Unicode's line ends. A pattern in RE2's own syntax keeps that meaning. */
function withJavaScriptDots(source: string): string {
  if (/\(\?[a-zU]+[:)]|\\Q|\[:\^?[a-z]+:\]/.test(source)) return source;
  return source.replace(/\\.|\[(?:\\.|[^\]\\])*\]?|\./gs, (part) => (part === "." ? "[^\\n\\r\\u2028\\u2029]" : part));
}

function unlessThrown(compile: () => Pattern): Pattern | undefined {
  try {
    return compile();
  } catch {
    return undefined;
  }
}

export const RE2_HELP = "is not a valid RE2 expression. RE2 has no lookahead, lookbehind or backreference";
