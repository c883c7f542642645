import type { Readable } from "node:stream";

/** The lines that are not blank. From Node 24, `readline` also ends a line at U+2028, which JSON leaves unescaped. */
export async function* linesOf(input: Readable): AsyncIterable<string> {
  let open = "";
  for await (const text of input.setEncoding("utf8")) {
    const lines: string[] = text.split("\n");
    lines[0] = open + lines[0];
    open = lines.pop() ?? "";
    yield* lines.filter((line) => line.trim() !== "");
  }
  if (open.trim() !== "") yield open;
}
