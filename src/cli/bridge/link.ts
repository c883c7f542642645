import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { JsonText } from "../../protocol/json.ts";

export const RETRY_MS = 250;
/** Long enough for a restart, and short enough that a held call is still answered within a client's 60 s. */
const OUTAGE_MS = 12_000;
const NEVER_CONNECTED = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH"]);

/** Each is safe to send twice: a call goes under its key. */
interface LinkRequest {
  /** Without one, the request is a GET. */
  body?: JsonText;
  headers: Record<string, string>;
  signal: AbortSignal;
  /** Once true, it is not tried again. */
  isCancelled?(): boolean;
}

/** Requests to one MCP endpoint of a gate that may be restarting. */
export class Link {
  readonly #url: URL;
  readonly #headers: Record<string, string>;

  constructor(url: URL, headers: Record<string, string>) {
    this.#url = url;
    this.#headers = { ...headers, accept: "application/json, text/event-stream", "content-type": "application/json" };
  }

  /** Passes on each message of the reply as it was written. */
  async send(request: LinkRequest, onMessage: (message: JsonText) => void, onOpen = () => {}): Promise<void> {
    const response = await this.#reach(request);
    const type = response.headers.get("content-type") ?? "";
    const session = response.headers.get("mcp-session-id");
    if (session) this.#headers["mcp-session-id"] = session;
    if (response.ok) onOpen();
    if (!response.ok && !type.startsWith("application/json")) throw new Error(await refusalIn(response));
    try {
      if (type.startsWith("application/json")) return onMessage(await response.text());
      const parser = createParser({ onEvent: ({ data }) => onMessage(data) });
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
    } catch (cause) {
      throw new Lost(cause);
    }
  }

  async #reach({ body, headers, signal, isCancelled }: LinkRequest): Promise<Response> {
    const method = body === undefined ? "GET" : "POST";
    let mayHaveArrived = false;
    for (const giveUpAt = performance.now() + OUTAGE_MS; ; await sleep(RETRY_MS, undefined, { signal })) {
      if (isCancelled?.()) throw new Error("It was cancelled.");
      let why: string;
      try {
        const all = { ...this.#headers, ...headers };
        const response = await fetch(this.#url, { method, body, headers: all, signal, redirect: "manual" });
        if (response.status < 502 || response.status > 504) return response;
        await response.body?.cancel();
        // A node that is shutting down turns requests away unread. A proxy's error promises no such thing.
        mayHaveArrived ||= !response.headers.get("content-type")?.startsWith("application/problem+json");
        why = `HTTP ${response.status}`;
      } catch (error) {
        const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
        mayHaveArrived ||= !NEVER_CONNECTED.has(cause?.code ?? "");
        why = cause?.code ?? cause?.message ?? (error as Error).message;
      }
      if (performance.now() < giveUpAt) continue;
      throw new Unreachable(`the gate at ${this.#url.origin} cannot be reached (${why})`, mayHaveArrived);
    }
  }
}

/** The reply broke off. */
export class Lost extends Error {
  constructor(cause?: unknown) {
    super("the connection to the gate was lost before its answer", { cause });
  }
}

export class Unreachable extends Error {
  readonly mayHaveArrived: boolean;

  constructor(message: string, mayHaveArrived: boolean) {
    super(message);
    this.mayHaveArrived = mayHaveArrived;
  }
}

async function refusalIn(response: Response): Promise<string> {
  const problem = (await response.json().catch(() => undefined)) as { detail?: string } | undefined;
  const detail = problem?.detail ? `: ${problem.detail.replace(/\.$/, "")}` : "";
  return `the gate answered with HTTP ${response.status}${detail}`;
}
