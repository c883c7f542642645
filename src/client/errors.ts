import type { ActionView, ProblemView } from "../protocol/api.ts";

/** Everything that the SDK throws of its own. The message is fit to hand to a model. */
export class GateError extends Error {
  override readonly name: string = "GateError";
}

/** The request was refused, by the gate or before it was sent. `code` is one of the API's problem codes. */
export class RefusedError extends GateError {
  override readonly name = "RefusedError";
  readonly code: string;
  readonly status: number;
  readonly retryAfterSeconds: number | undefined;

  constructor(problem: Pick<ProblemView, "code" | "status" | "detail" | "retryAfterSeconds">) {
    super(problem.detail);
    this.code = problem.code;
    this.status = problem.status;
    this.retryAfterSeconds = problem.retryAfterSeconds;
  }
}

/** The gate did not answer. The same call, made again, picks up wherever the action stands. */
export class UnreachableError extends GateError {
  override readonly name = "UnreachableError";
}

/** The call became an action, and there is no result to return. */
export class ActionError extends GateError {
  override readonly name: string = "ActionError";
  readonly action: ActionView;

  constructor(action: ActionView, options?: ErrorOptions, message = action.message) {
    super(message, options);
    this.action = action;
  }

  get state(): ActionView["state"] {
    return this.action.state;
  }
}

/** It had no effect: `denied`, `rejected`, `expired`, `cancelled`, `invalidated` or `failed`. */
export class NotRunError extends ActionError {
  override readonly name = "NotRunError";
}

/** It may have taken effect, so do not try it again under a new key. */
export class OutcomeUnknownError extends ActionError {
  override readonly name = "OutcomeUnknownError";
}

/** `waitMs` has passed. The action stays held, and the same call, made again, waits on. */
export class StillHeldError extends ActionError {
  override readonly name = "StillHeldError";
}

/** A replay of a guarded call that ran, but whose result the gate does not have. */
export class ResultNotKeptError extends ActionError {
  override readonly name = "ResultNotKeptError";
}

/** Throw this from a guarded function that provably did nothing. Any other error leaves the outcome in doubt. */
export class NoEffectError extends Error {
  override readonly name = "NoEffectError";
}
