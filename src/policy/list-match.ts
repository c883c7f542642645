import { composed } from "./cel/text.ts";
import { PlainFault } from "./cel/values.ts";

const indexes = new WeakMap<readonly string[], { exact: Set<string>; skeletons: Set<string> }>();

/**
 * In constant time, from an index that is built once for each version of a list. Another spelling of a listed value has
 * no safe answer: false would let it past a deny list, and true through an allow list.
 */
export function isListed(values: readonly string[], text: string): boolean {
  let index = indexes.get(values);
  if (!index) {
    const exact = values.map(composed);
    index = { exact: new Set(exact), skeletons: new Set(exact.map(skeletonOf)) };
    indexes.set(values, index);
  }
  const sought = composed(text);
  if (index.exact.has(sought)) return true;
  if (!index.skeletons.has(skeletonOf(sought))) return false;
  throw new PlainFault(
    "a value differs from a listed one only in letter case, spaces, punctuation, accents or leading zeros",
  );
}

/** What the usual spellings of one name, account or address have in common. */
function skeletonOf(text: string): string {
  if (/^[A-Za-z1-9][A-Za-z\d]*$/.test(text)) return text.toUpperCase();
  const letters = text
    // A character at a time, since normalizing a whole text sorts its marks in quadratic time.
    .replace(/\P{ASCII}/gu, (character) => character.normalize("NFKD"))
    .toLowerCase()
    .toUpperCase()
    .replace(/[\u0300-\u036F]|\p{Default_Ignorable_Code_Point}/gu, "")
    .trim();
  // Without their dots, 10.0.1.11 and 10.0.11.1 would be one address.
  if (/^\d{1,3}(\.\d{1,3}){3}$/.test(letters)) return letters.split(".").map(Number).join(".");
  const bare = letters.replace(/^(\d+)\.00?$/, "$1").replace(/[^\p{L}\p{M}\p{N}]/gu, "");
  return bare.replace(/^0+(?=.)/, "") || letters;
}
