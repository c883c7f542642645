import { isJsonObject, type Json, type JsonObject, MAX_DEPTH } from "../protocol/json.ts";
import { PROBLEM_STATUS } from "../protocol/problem.ts";
import { RefusedError } from "./errors.ts";

/** A deep copy of a call's arguments. It refuses whatever JSON would change; a property that is undefined is absent. */
export function snapshot(args: unknown): JsonObject {
  if (!isPlainObject(args)) throw refusal("invalid_arguments", "The arguments must be a plain object.");
  return copy(args, "args", 2) as JsonObject;
}

function copy(value: unknown, path: string, depth: number): Json {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "bigint" || (Number.isInteger(value) && !Number.isSafeInteger(value))) {
    throw refusal("inexact_number", `The number at ${path} is not safe in a double. Send it as a string.`);
  }
  if (Number.isFinite(value)) return value as number;
  if (!Array.isArray(value) && !isPlainObject(value)) {
    const kind = typeof value === "object" ? `an instance of ${value.constructor?.name}` : nameOf(value);
    throw refusal("invalid_arguments", `${path} is ${kind}, which JSON cannot carry unchanged.`);
  }
  if (depth > MAX_DEPTH) throw refusal("too_deep", `The arguments are circular, or over ${MAX_DEPTH} levels deep.`);
  if (Array.isArray(value)) return Array.from(value, (item, index) => copy(item, `${path}.${index}`, depth + 1));
  const present = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, copy(item, `${path}.${key}`, depth + 1)]));
}

function nameOf(value: unknown): string {
  return typeof value === "function" || typeof value === "symbol" ? `a ${typeof value}` : String(value);
}

/** Also true of one from another realm, such as a test runner's sandbox. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The same text for equal values, whatever order their keys were stored in. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, item) =>
    isJsonObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

export function refusal(code: keyof typeof PROBLEM_STATUS, detail: string): RefusedError {
  return new RefusedError({ code, status: PROBLEM_STATUS[code], detail });
}

/** As `JSON.parse`, but a number that a double would change becomes a string of its digits. */
export function parseExact(text: string): unknown {
  // Fifteen digits always fit, short of an exponent that leaves the range.
  if (!/[\d.]{16}|\d[eE][+-]?\d{3}/.test(text)) return JSON.parse(text);
  let inString = false;
  const quoted = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const changes = !inString && token !== '"' && significand(token) !== significand(String(Number(token)));
    return changes ? `"${token}"` : token;
  });
  return JSON.parse(quoted);
}

function significand(number: string): string | undefined {
  return number.replace(/[eE].*|\./g, "").match(/[1-9](?:\d*[1-9])?/)?.[0];
}
