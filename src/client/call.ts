import type { ActionView } from "../protocol/api.ts";
import type { JsonObject } from "../protocol/json.ts";
import { hasEnded, isHeld } from "../protocol/states.ts";
import { refusal } from "./exact-json.ts";
import { type Keyed, type ProposeOptions, propose } from "./requests.ts";
import type { Connection } from "./transport.ts";
import { cancel, type Executed, errorFor, executed, Follower, type WaitOptions } from "./wait.ts";

export interface CallOptions extends ProposeOptions, WaitOptions {}

/** Long enough for most allowed calls to need one request, and short enough not to delay an abort. */
const FIRST_WAIT_SECONDS = 1;

export async function call<Result, Args>(
  connection: Connection,
  tool: string,
  args: JsonObject,
  options: Keyed<CallOptions>,
): Promise<Executed<Result, Args>> {
  const proposed = await propose(connection, { tool, args }, options, FIRST_WAIT_SECONDS);
  if (proposed.runsAt === "caller" && (isHeld(proposed.state) || proposed.supersededBy)) {
    await cancel(connection, proposed.id, "The agent had no function to run it with.");
    throw refusal("invalid_request", `The agent's own process runs ${tool}. Use gate.guard(tool, fn) for it.`);
  }
  const settled = await new Follower(connection, proposed, options).settle();
  const action = await cancelIfAborted(connection, settled, options.signal);
  if (action.state !== "executed") throw errorFor(action, options.signal?.reason);
  return executed(action, action.result as Result);
}

export async function cancelIfAborted(
  connection: Connection,
  action: ActionView,
  signal: AbortSignal | undefined,
): Promise<ActionView> {
  if (!signal?.aborted || (hasEnded(action.state) && !action.supersededBy)) return action;
  return await cancel(connection, action.supersededBy ?? action.id, "The agent's call was aborted.");
}
