import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { EvidenceError } from "./checkpoint.ts";

export const MIB = 1024 * 1024;

/** Stops at the limit, whatever the file claims of its size: it may be a pipe. A byte order mark is kept. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const bytes = await buffer(createReadStream(path, { end: maxBytes })).catch(unreadable(path));
  if (bytes.length > maxBytes) throw new EvidenceError(`${path} is over ${maxBytes / MIB} MiB, the most that is read.`);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new EvidenceError(`${path} is not UTF-8. Save it again in that encoding.`);
  }
}

export function unreadable(path: string) {
  return (error: NodeJS.ErrnoException): never => {
    if (error instanceof EvidenceError) throw error;
    const why = error.code === "ENOENT" || error.code === "ENOTDIR" ? "is missing" : `cannot be read (${error.code})`;
    throw new EvidenceError(`${path} ${why}.`, { cause: error });
  };
}
