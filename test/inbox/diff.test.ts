import fc from "fast-check";
import { expect, test } from "vitest";
import { unified } from "../../web/src/values/unified.ts";

const textOf = (lines: string[]) => lines.map((line) => `${line}\n`).join("");

/** Applies a diff as a reader would, and checks each line that it quotes. */
function applied(diff: string, before: string[]): string[] {
  const rest = [...before];
  const after = diff.split("\n").flatMap((line) => {
    if (line[0] === "+") return line.slice(2);
    if (line[0] === "⋯") return rest.splice(0, Number.parseInt(line.slice(2), 10));
    const old = rest.shift();
    if (old !== line.slice(2)) throw new Error(`The diff quotes ${line}, where the text has ${old}`);
    return line[0] === "-" ? [] : old;
  });
  return [...after, ...rest.map((line) => `unaccounted ${line}`)];
}

test("a diff leads from the one text to the other, whether few lines differ or too many for the exact search", () => {
  const lines = fc.array(fc.nat(25).map(String), { maxLength: 40, size: "max" });
  const padding = (mark: string, count: number) => Array.from({ length: count }, (_, at) => mark + at);
  const property = fc.property(lines, lines, fc.constantFrom(1, 510), (old, fresh, count) => {
    const [before, after] = [
      [...padding("a", count), ...old],
      [...padding("b", count), ...fresh],
    ];
    expect(applied(unified(textOf(before), textOf(after)), before)).toEqual(after);
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test("scattered changes to a long file are shown as those lines, and not as the whole file replaced", () => {
  const file = (mark: string) =>
    Array.from({ length: 20_000 }, (_, at) => (at % 20 ? (at % 2 ? "}" : `line ${at}`) : mark));
  const diff = unified(textOf(file("old")), textOf(file("new")));
  expect(diff.match(/^[+-].*/gm)).toEqual(Array(1000).fill(["- old", "+ new"]).flat());
});
