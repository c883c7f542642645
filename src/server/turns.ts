import { MAX_BODY_BYTES } from "../protocol/json.ts";

const BYTES_AT_ONCE = MAX_BODY_BYTES;
/** A turn is counted in ticks, so that it stretches while the node is busy. */
const TICK_MS = 10;
const TICKS_PER_TURN = 15;

interface Ticket {
  bytes: number;
  start(): void;
}

/**
 * Callers are served in rotation, so one with many requests delays another by a single turn. A turn ends by itself after
 * a short time, so that a slow sender, a slow tool or a wait for a decision holds nobody up for long.
 */
export class Turns {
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
      // Behind the timers that the last turn held up, one of which collects its garbage.
      setTimeout(begin);
    };
    const ticket = { bytes, start };
    this.#queues.set(caller, queue.add(ticket));
    this.#startNext();
    return end;
  }

  #startNext(): void {
    for (const [caller, queue] of this.#queues) {
      const [ticket] = queue;
      if (ticket && this.#bytes > 0 && this.#bytes + ticket.bytes > BYTES_AT_ONCE) return;
      this.#queues.delete(caller);
      if (!ticket) continue;
      queue.delete(ticket);
      // To the back, where this loop meets it again.
      this.#queues.set(caller, queue);
      ticket.start();
    }
  }
}
