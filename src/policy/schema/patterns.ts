import { RE2JS } from "re2js";
import { remembering } from "../remembering.ts";
import { compileLookaround } from "./lookaround.ts";

export interface Pattern {
  test(text: string): boolean;
}

/** An RE2 expression, which matches in linear time. Undefined if it is malformed or needs backtracking. */
export const compileRe2 = remembering((source) => unlessThrown(() => RE2JS.compile(source)));

/** A JSON Schema's pattern, in JavaScript's syntax. Undefined if it is malformed or cannot be matched in linear time. */
export const compilePattern = remembering(
  (source) =>
    unlessThrown(() => RE2JS.compile(RE2JS.translateRegExp(withJavaScriptDots(source)))) ??
    unlessThrown(() => ({ test: compileLookaround(source, true) })) ??
    // The `u` flag refuses needless escapes such as `\-`, which many patterns have.
    (/\\[pPu]\{/.test(source) ? undefined : unlessThrown(() => ({ test: compileLookaround(source, false) }))),
);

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
