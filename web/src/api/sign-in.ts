import { PAGE_HALF_HEADER } from "../../../src/protocol/page-half.ts";

// Unlike a cookie, this storage belongs to one port. All of the gate's tabs share it.
const STORED_AS = "sign-in";

/** What makes the cookie a sign-in. */
export function signInHeaders(half = localStorage.getItem(STORED_AS)): Record<string, string> {
  return half ? { [PAGE_HALF_HEADER]: half } : {};
}

export function keepPageHalf(half: string | null): void {
  if (half) localStorage.setItem(STORED_AS, half);
}
