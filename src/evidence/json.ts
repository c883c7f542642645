import { visit } from "jsonc-parser";
import { MAX_DEPTH } from "../protocol/json.ts";

/** A receipt nests arguments and previews a few levels deeper than a request does. */
export const MAX_EVIDENCE_DEPTH = 2 * MAX_DEPTH;
/** More than the largest arguments and preview can hold between them. */
const MAX_VALUES = 2 ** 21;
/** Shorter text cannot take much memory, whatever it holds. */
const SHORT_CHARS = 64 * 1024;

/** `JSON.parse`, after a look at what it would build: a value takes many times the memory of its text. */
export function parseBounded(text: string): unknown {
  if (text.length > SHORT_CHARS) {
    let [depth, values] = [0, 0];
    const count = () => {
      if (++values > MAX_VALUES) throw new RangeError(`It holds more than ${MAX_VALUES} values.`);
    };
    const enter = () => {
      if (++depth > MAX_EVIDENCE_DEPTH)
        throw new RangeError(`It is nested more than ${MAX_EVIDENCE_DEPTH} levels deep.`);
      count();
    };
    const leave = () => void depth--;
    visit(text, {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onLiteralValue: count,
      onError(_code, offset) {
        throw new SyntaxError(`It stops being JSON at position ${offset}.`);
      },
    });
  }
  return JSON.parse(text);
}
