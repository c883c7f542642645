import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";

/** The bytes with up to three places changed, removed, doubled, added to or cut off. */
function mutationsOf(original: Buffer | string) {
  const bytes = Buffer.from(original);
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\n\r "\\{}[]0-e=+')));
  const step = fc.tuple(fc.nat(4), fc.noBias(fc.nat(bytes.length - 1)), byte, fc.integer({ min: 1, max: 80 }));
  return fc.array(step, { minLength: 1, maxLength: 3 }).map((steps) =>
    steps.reduce((now, [kind, at, value, length]) => {
      const [before, one] = [now.subarray(0, at), Buffer.of(value)];
      const after = [
        [one, now.subarray(at + 1)],
        [one, now.subarray(at)],
        [now.subarray(at + length)],
        [now.subarray(at, at + length), now.subarray(at)],
        [],
      ][kind];
      return Buffer.concat([before, ...after]);
    }, bytes),
  );
}

/** Each mutation must give the facts of the original, or an error that `isRefusal` accepts. */
export async function refusedOrSame(original, read, isRefusal, numRuns = 300) {
  const facts = await read(Buffer.from(original));
  const holds = (mutated) =>
    (async () => read(mutated))().then(
      (found) => isDeepStrictEqual(found, facts),
      (error) => isRefusal(error) || Promise.reject(error),
    );
  await fc.assert(fc.asyncProperty(mutationsOf(original), holds), { seed: 1, numRuns, endOnFailure: true });
}
