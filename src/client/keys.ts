import { ActionError, OutcomeUnknownError, StillHeldError, UnreachableError } from "./errors.ts";
import { sortedJson } from "./exact-json.ts";

/** As long as the gate lets a keyless call join an action that has ended. */
const REMEMBERED_MS = 10 * 60_000;

/** Keys for calls that bring none. A call that ends with its action still open leaves its key for the same call, made again. */
export class Keys {
  readonly #left = new Map<string, { key: string; until: number }[]>();

  async lend<Result>(call: unknown, work: (key: string) => Promise<Result>): Promise<Result> {
    const key = this.take(call) ?? crypto.randomUUID();
    try {
      return await work(key);
    } catch (error) {
      if ([UnreachableError, StillHeldError, OutcomeUnknownError].some((kind) => error instanceof kind)) {
        const deadline = error instanceof ActionError && error.action.deadline;
        this.leave(call, key, deadline ? Date.parse(deadline) : 0);
      }
      throw error;
    }
  }

  leave(call: unknown, key: string, heldUntil = 0): void {
    const text = sortedJson(call);
    const until = Math.max(Date.now(), heldUntil) + REMEMBERED_MS;
    this.#left.set(text, [...(this.#left.get(text) ?? []), { key, until }]);
  }

  take(call: unknown): string | undefined {
    if (this.#left.size === 0) return undefined;
    const isLive = ({ until }: { until: number }) => until > Date.now();
    for (const [text, keys] of this.#left) if (!keys.some(isLive)) this.#left.delete(text);
    const text = sortedJson(call);
    const [first, ...others] = this.#left.get(text)?.filter(isLive) ?? [];
    if (first) this.#left.set(text, others);
    return first?.key;
  }
}
