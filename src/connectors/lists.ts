import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ListConfig, ListSourceConfig } from "../policy/config/index.ts";
import { basicAuthorization } from "./credentials.ts";
import { decompress } from "./http/body.ts";
import { codeOf, exchange, openPool } from "./http/exchange.ts";

const MAX_MIB = 32;
const MAX_BYTES = MAX_MIB * 1024 * 1024;
const TIMEOUT_MS = 30_000;
/** Half a file of lines looks like a shorter list, so a file must have been left alone for this long. */
const SETTLE_MS = 500;
const TABLE_NAME = /\.(csv|tsv|tab)$/i;

interface Content {
  bytes: Buffer;
  isTable: boolean;
}

/** A list's current values. It rejects, naming the cause, rather than return values that may not be the whole list. */
export async function fetchList(config: ListConfig): Promise<string[]> {
  if (Array.isArray(config)) return config;
  // The rest of a URL may hold a credential.
  const source = config.file ?? `The list at ${new URL(config.url as string).origin}`;
  const { parseList } = await import("./list-format.ts");
  try {
    const { bytes, isTable } = config.file ? await readFile(config.file) : await download(config);
    return parseList(bytes, config.column, isTable);
  } catch (error) {
    throw new Error(`${source} ${(error as Error).message}.`);
  }
}

async function readFile(file: string): Promise<Content> {
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw new Error(error.code === "ENOENT" ? "does not exist" : `cannot be read (${codeOf(error)})`);
  };
  const { mtimeMs } = await stat(file).catch(unreadable);
  const ageMs = Math.max(0, Date.now() - mtimeMs);
  if (ageMs < SETTLE_MS) await sleep(SETTLE_MS - ageMs);
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch(unreadable);
  if ((await stat(file).catch(unreadable)).mtimeMs !== mtimeMs) throw new Error("is being written");
  if (bytes.length > MAX_BYTES) throw new Error(`is over the limit of ${MAX_MIB} MiB`);
  return { bytes, isTable: TABLE_NAME.test(file) };
}

async function download(config: ListSourceConfig): Promise<Content> {
  const url = new URL(config.url as string);
  const headers = new Headers({ "user-agent": "countersign", ...basicAuthorization(url) });
  for (const [name, value] of Object.entries(config.headers)) {
    if (/[^ -~]/.test(value.trim())) throw new Error(`has a ${name} header that is not printable ASCII`);
    headers.set(name, value);
  }
  const pool = openPool(url.href);
  const request = { method: "GET", path: url.pathname + url.search, headers: Object.fromEntries(headers) };
  const raw = await exchange(pool, request, { timeoutMs: TIMEOUT_MS, maxBytes: MAX_BYTES });
  await (await pool).destroy();
  const reply = raw.stage === "complete" ? await decompress(raw, MAX_BYTES) : raw;
  if (reply.stage !== "complete") throw new Error(`was not fetched: the request ${reply.fault}`);
  if (reply.status !== 200) {
    const redirected = reply.status >= 300 && reply.status < 400;
    throw new Error(
      `answered ${reply.status}, not 200${redirected ? ". Redirects are not followed: give the final URL" : ""}`,
    );
  }
  const type = String(reply.headers["content-type"]);
  if (/html/i.test(type)) throw new Error("is served as an HTML page, not as a list");
  // Where only the connection's end marks the reply's, a cut looks like an end.
  const framed = ["content-length", "transfer-encoding", "content-encoding"].some((name) => name in reply.headers);
  if (!framed && !/[\n\]]$/.test(reply.bytes.subarray(-1).toString())) {
    throw new Error("may be cut off: the reply states no length, and stops in the middle of a line");
  }
  return { bytes: reply.bytes, isTable: TABLE_NAME.test(url.pathname) || /csv|tab-separated/i.test(type) };
}
