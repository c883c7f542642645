import { EventEmitter } from "node:events";
import { startSmtp } from "../notify/support.ts";
import { startUpstream } from "../oauth/upstream.ts";
import { startTool } from "../support/tool.ts";
import { input } from "./config.ts";

/** So that most kills find a transfer under way. */
const TRANSFER_MS = 300;

/** An MCP server of revision 2025-11-25, with the one tool `post`. */
function answerMcp(response, { id, method, params }, run) {
  if (id === undefined) return response.writeHead(method ? 202 : 405).end();
  const serverInfo = { name: "ledger", version: "1" };
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [{ name: "post", inputSchema: input }] },
    "tools/call": { content: [] },
  }[method];
  if (method === "tools/call") run(params.arguments);
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}

/**
 * The mocks around the gate. They note in `seen` what they witness, and `run` each call. `moments` emits each of
 * `SERVICE_POINTS` when a service has acted and not yet answered.
 */
export async function startServices(seen, run) {
  const moments = new EventEmitter();
  const quotes = new Map();
  const hear = (recipient, text) => {
    for (const [, id] of text.matchAll(/\/actions\/([\w-]+)/g)) seen.told.add(`${recipient} ${id}`);
  };
  const [billing, ledger, receiver, slack] = await Promise.all([startTool(), startTool(), startTool(), startTool()]);

  const keys = new Set();
  function transfer(response, { key, args, body }) {
    seen.transfers.push({ order: args.order, key, body });
    if (keys.has(key)) return response.end("{}");
    keys.add(key);
    run(args);
    moments.emit("transfer");
    setTimeout(() => response.end("{}"), TRANSFER_MS);
  }
  billing.respond = (response, request) => {
    const { path, args } = request;
    response.setHeader("content-type", "application/json");
    if (path === "/quote") return response.end(JSON.stringify({ total: quotes.get(args.order) }));
    if (path === "/transfer") return transfer(response, request);
    // A call takes a moment, so that faults find some under way.
    setTimeout(() => response.end("{}"), run(args) % 8);
  };
  ledger.respond = (response, { args }) => answerMcp(response, args, run);
  receiver.respond = (response, { args: { type, data } }) => {
    // The mock's own ledger would keep every response of a long run.
    receiver.effects.length = 0;
    seen.notices.push({ type, ...data, at: Date.now() });
    response.end();
  };
  slack.respond = (response, { body }) => {
    hear("slack", body);
    moments.emit("Slack post");
    response.end("ok");
  };
  const smtp = await startSmtp({
    onMail({ to, text }) {
      hear(to, text);
      moments.emit("email");
    },
  });

  const upstream = await startUpstream({
    onEffect({ name, token }) {
      seen.upstreamTokensUsed.add(token);
      run({ order: name, amount: 0 });
      moments.emit("use of a token");
    },
  });
  const accounts = new Map();
  upstream.provider.use(async (context, next) => {
    await next();
    if (context.oidc?.route !== "token") return;
    const { body, oidc } = context;
    if (!body.error) {
      accounts.set(body.refresh_token, oidc.account.accountId);
      // The gate then refreshes all the time. The token itself stays good, however slow the machine.
      body.expires_in = 1;
    }
    const sent = oidc.params.refresh_token;
    if (!sent) return;
    seen.refreshes.push({ sent, account: accounts.get(sent), access: body.access_token, error: body.error });
    if (!body.error) moments.emit("rotation");
  });

  return { billing, ledger, receiver, slack, smtp, upstream, quotes, moments };
}
