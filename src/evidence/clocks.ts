import type { Logged } from "./entries.ts";
import type { LoggedReview } from "./seats.ts";

/** The times that bind an unfinished action. Where the log leaves one open, it is the most lenient that could apply. */
export class Clocks {
  #decideBy = Infinity;
  #approvedAt = 0;
  #windowMs = 0;
  #windowFrom = 0;
  #owesWindow = false;

  /** Takes each of the action's entries, with the reviews that it has after it. Returns what is wrong, if anything. */
  follow(entry: Logged, reviews: LoggedReview[]): string | undefined {
    const { type, from, state, delay, to = [] } = entry;
    if (reviews.length === 0 && !delay && this.#windowMs === 0) return undefined;
    const now = Date.parse(entry.time);
    const entered = state === from ? undefined : state;
    if (entered === "pending") this.#decideBy = now + Math.min(...reviews.map(({ deadlineMs }) => deadlineMs));
    if (entered === "approved") this.#approvedAt = now;
    if (entered === "scheduled" || type === "action.window_started" || type === "action.window_restarted") {
      this.#windowFrom = now;
    }
    if (entered === "scheduled" || (delay && delay.ms > this.#windowMs)) this.#owesWindow = true;
    this.#windowMs = Math.max(this.#windowMs, delay?.ms ?? 0);

    switch (type) {
      case "action.escalated": {
        const steps = reviews.flatMap(({ escalation }) => escalation).filter(({ role }) => to.includes(role));
        this.#decideBy += Math.max(0, ...steps.map(({ deadlineMs }) => deadlineMs));
        return undefined;
      }
      case "action.approved":
        return now < this.#decideBy ? undefined : "was approved after its deadline";
      case "action.window_ended":
        this.#owesWindow = now < this.#windowFrom + this.#windowMs;
        return undefined;
      case "action.released": {
        if (this.#owesWindow) return "was released, but its undo window had not run";
        const isValid = reviews.every(({ validForMs }) => now < this.#approvedAt + validForMs);
        return isValid ? undefined : "was released, but its approval was no longer valid";
      }
      default:
        return undefined;
    }
  }
}
