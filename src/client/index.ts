import { DEFAULT_URL } from "../protocol/address.ts";
import type { ActionView, ToolView } from "../protocol/api.ts";
import type { Plan } from "../protocol/envelopes.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { PLAN_TOOL } from "../protocol/plan.ts";
import { type CallOptions, call } from "./call.ts";
import { GateError } from "./errors.ts";
import { snapshot } from "./exact-json.ts";
import { type GuardedFunction, runGuarded } from "./guard.ts";
import { Keys } from "./keys.ts";
import { type Keyed, type ListFilter, list, type ProposeOptions, propose, read } from "./requests.ts";
import { type Connection, send } from "./transport.ts";
import { cancel, type Executed, Follower, type WaitOptions } from "./wait.ts";

export type { State } from "../protocol/states.ts";
export * from "./errors.ts";
export type { GuardContext } from "./guard.ts";
export type {
  ActionView,
  CallOptions,
  Executed,
  GuardedFunction,
  Json,
  JsonObject,
  ListFilter,
  Plan,
  ProposeOptions,
  ToolView,
  WaitOptions,
};

const RETRY_FOR_MS = 60_000;

export interface GateOptions extends Omit<CallOptions, "key" | "callId" | "signal" | "rationale"> {
  /** By default COUNTERSIGN_URL, or else the address that `countersign serve` takes. */
  url?: string;
  /** An agent's token. By default COUNTERSIGN_TOKEN. */
  token?: string;
  /** How long to retry while the gate is down or busy. A held action is waited for until its deadline regardless. */
  retryForMs?: number;
  fetch?: typeof fetch;
}

export interface Gate {
  /** Has the gate run a tool, once policy or people allow it. Throws unless it ran. */
  call<Result = Json, Args extends object = JsonObject>(
    tool: string,
    args: Args,
    options?: CallOptions,
  ): Promise<Executed<Result, Args>>;
  /** Wraps a function of this process, so that it runs only what the gate releases, once. */
  guard<Args extends object, Result>(
    tool: string,
    fn: GuardedFunction<Args, Result>,
  ): (args: Args, options?: CallOptions) => Promise<Executed<Result, Args>>;
  /** Asks people to approve a bounded set of calls for the run, which the options must name. Throws unless they do. */
  plan(plan: Plan, options?: CallOptions): Promise<Executed<{ envelope: string; expiresAt: string }, Plan>>;
  /** Returns the action at once, in whatever state. */
  propose(tool: string, args: object, options?: ProposeOptions): Promise<ActionView>;
  get(id: string): Promise<ActionView>;
  /** This agent's actions, newest first. */
  list(filter?: ListFilter): AsyncIterable<ActionView>;
  /** Follows edits, until the action has ended, is in doubt or is the agent's to claim. An abort cancels nothing. */
  wait(id: string, options?: WaitOptions): Promise<ActionView>;
  cancel(id: string, reason?: string): Promise<ActionView>;
  /** The tools that the policy does not always deny. */
  tools(): Promise<ToolView[]>;
  /** The options that every call starts from. */
  readonly defaults: CallOptions;
}

export function createGate({ url, token, retryForMs, fetch, ...defaults }: GateOptions = {}): Gate {
  const connection = connect({ url, token, retryForMs, fetch });
  const withDefaults = (options: CallOptions = {}): CallOptions => ({
    ...defaults,
    ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)),
  });
  const keys = new Keys();
  async function keyed<Result>(
    tool: string,
    args: object,
    options: CallOptions | undefined,
    work: (args: JsonObject, options: Keyed<CallOptions>) => Promise<Result>,
  ): Promise<Result> {
    const [copy, all] = [snapshot(args), withDefaults(options)];
    if (all.key !== undefined) return await work(copy, { ...all, key: all.key });
    return await keys.lend([tool, copy, all.run, all.requester], (key) => work(copy, { ...all, key }));
  }
  return {
    defaults,
    call: (tool, args, options) => keyed(tool, args, options, (copy, all) => call(connection, tool, copy, all)),
    plan: (plan, options) => keyed(PLAN_TOOL, plan, options, (copy, all) => call(connection, PLAN_TOOL, copy, all)),
    guard: (tool, fn) => (args, options) =>
      keyed(tool, args, options, (copy, all) => runGuarded(connection, tool, copy, fn, all)),
    propose: (tool, args, options) =>
      keyed(tool, args, options, (copy, all) => propose(connection, { tool, args: copy }, all)),
    get: (id) => read(connection, id),
    list: (filter = {}) => list(connection, filter),
    async wait(id, options = {}) {
      const { signal } = options;
      try {
        const first = await read(connection, id, { interrupt: signal });
        return await new Follower(connection, first, withDefaults(options)).settle();
      } finally {
        signal?.throwIfAborted();
      }
    },
    cancel: (id, reason) => cancel(connection, id, reason),
    tools: async () => (await send<{ items: ToolView[] }>(connection, { path: "/v1/tools" })).items,
  };
}

function connect(options: GateOptions): Connection {
  const env = globalThis.process?.env ?? {};
  const url = (options.url || env.COUNTERSIGN_URL || DEFAULT_URL).trim().replace(/\/+$/, "");
  const token = (options.token || env.COUNTERSIGN_TOKEN || "").trim();
  if (!/^https?:\/\/[^\s@?#]+$/i.test(url) || !URL.canParse(url)) {
    throw new GateError(`The gate's URL (COUNTERSIGN_URL) must look like ${DEFAULT_URL}, with no password or query.`);
  }
  if (!token) throw new GateError("Set COUNTERSIGN_TOKEN to the token that `countersign agent add` printed.");
  if (!/^[\w.~+/=-]+$/.test(token)) {
    throw new GateError("The token (COUNTERSIGN_TOKEN) holds a space, a quote or another character that no token has.");
  }
  // Looked up at each request, so that instrumentation which replaces it later is used.
  const fetch = options.fetch ?? ((input, init) => globalThis.fetch(input, init));
  return { url, token, fetch, retryForMs: options.retryForMs ?? RETRY_FOR_MS };
}
