import { Transform } from "node:stream";
import type { preParsingHookHandler } from "fastify";
import { MAX_BODY_BYTES } from "../protocol/json.ts";

/** Smaller bodies never wait. */
const LARGE_BYTES = 64 * 1024;
/** On its way to the store and the tool, a body takes some twenty times its size. */
const BYTES_AT_ONCE = MAX_BODY_BYTES;
/** A turn is counted in ticks, so that it stretches while the node is busy. */
const TICK_MS = 10;
const TICKS_PER_TURN = 15;

interface Ticket {
  bytes: number;
  start(): void;
}

/**
 * Large bodies take turns, and meanwhile the rest of each waits in its socket. A turn ends with the reply or after a
 * short time, so that a slow sender, a slow tool or a wait for a decision holds nobody up for long.
 */
export function largeBodiesInTurn(): preParsingHookHandler {
  const turns = new Turns();
  return ({ headers, credential }, reply, payload, done) => {
    const most = headers["transfer-encoding"] ? MAX_BODY_BYTES : Number(headers["content-length"] ?? 0);
    // Past the limit, it is refused unread.
    if (most <= LARGE_BYTES || most > MAX_BODY_BYTES) return done();
    let read = 0;
    const paced = new Transform({
      transform(chunk: Buffer, _encoding, pass) {
        const wasSmall = read <= LARGE_BYTES;
        read += chunk.length;
        if (!wasSmall || read <= LARGE_BYTES) return pass(null, chunk);
        reply.raw.once(
          "close",
          turns.take(credential, most, () => pass(null, chunk)),
        );
      },
    });
    done(null, payload.on("error", (error) => paced.destroy(error)).pipe(paced));
  };
}

/** Callers are served in rotation, so one with many requests delays another by a single turn. */
class Turns {
  readonly #queues = new Map<string, Set<Ticket>>();
  #bytes = 0;

  /** Returns the function that ends the turn, or gives up the place in the queue. */
  take(caller: string, bytes: number, begin: () => void): () => void {
    const queue = this.#queues.get(caller) ?? new Set();
    let ticking: NodeJS.Timeout | undefined;
    const end = () => {
      queue.delete(ticket);
      if (ticking) this.#bytes -= bytes;
      clearInterval(ticking);
      ticking = undefined;
      this.#startNext();
    };
    const start = () => {
      let ticks = 0;
      this.#bytes += bytes;
      ticking = setInterval(() => ++ticks === TICKS_PER_TURN && end(), TICK_MS);
      process.nextTick(begin);
    };
    const ticket = { bytes, start };
    this.#queues.set(caller, queue.add(ticket));
    this.#startNext();
    return end;
  }

  #startNext(): void {
    for (const [caller, queue] of this.#queues) {
      const [ticket] = queue;
      if (ticket && this.#bytes + ticket.bytes > BYTES_AT_ONCE) return;
      this.#queues.delete(caller);
      if (!ticket) continue;
      queue.delete(ticket);
      // To the back, where this loop meets it again.
      this.#queues.set(caller, queue);
      ticket.start();
    }
  }
}
