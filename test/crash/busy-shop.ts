import { startGate } from "../support/gate.ts";
import { startTool } from "../support/tool.ts";

export const RETENTION_MS = 60_000;
export const WINDOW_MS = 50;
export const BUDGET = 20;
export const REDIRECT = "http://127.0.0.1/callback";
/** Only a name, for OAuth to have one across nodes. Nothing connects to it. */
export const PUBLIC_URL = "http://localhost:7466";
const OLD_ORDERS = ["old 1", "old 2", "old 3"];

const input = {
  type: "object",
  required: ["order", "amount"],
  properties: { order: { type: "string" }, amount: { type: "number" } },
};

function configFor({ billing, ledger, receiver }) {
  const priced = (path, rest = {}) => ({ path, input, amount: "args.amount", currency: "'EUR'", ...rest });
  const review = (...tiers) => ({ pattern: "maker-checker", tiers, assurance: "token" });
  const budget = { sum: "args.amount", window: "24h" };
  const secret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
  // A copy, so that the YAML has no aliases.
  return JSON.parse(
    JSON.stringify({
      publicUrl: PUBLIC_URL,
      default: { review: "one" },
      connectors: {
        billing: {
          type: "http",
          url: billing.url,
          tools: {
            refund: priced("/do"),
            credit: priced("/do"),
            tip: priced("/do"),
            payout: priced("/do"),
            quoted: priced("/do", { preview: { path: "/quote" } }),
          },
        },
        ledger: { type: "mcp", url: ledger.url },
        local: { type: "caller", tools: { refund: { input } } },
        dev: { type: "coding-agent" },
      },
      reviews: { one: review({ role: "finance" }), tiered: review({ role: "finance", count: 2 }, { role: "cfo" }) },
      rules: [
        { name: "small", tools: ["billing.refund", "billing.tip"], when: "args.amount <= 100", then: "allow" },
        { name: "large", tools: ["billing.refund"], when: "args.amount > 100", then: { review: "tiered" } },
        { name: "credits", tools: ["billing.credit"], then: { review: "one" }, openTo: ["grant", "plan"] },
        { name: "payouts", tools: ["billing.payout"], then: { delay: `${WINDOW_MS}ms`, role: "finance" } },
        { name: "echo", tools: ["dev.shell"], command: ["echo"], then: "allow" },
      ],
      budgets: [
        { name: "tips", tools: ["billing.tip"], ...budget, limit: BUDGET, per: "run" },
        { name: "all", tools: ["billing.*"], ...budget, limit: 1e9, per: "all" },
      ],
      notifications: { channels: { app: { type: "webhook", url: receiver.url, secret, roles: ["finance"] } } },
      oauth: { applications: { desk: { name: "Desk", redirectUris: [REDIRECT] } } },
      retention: { period: `${RETENTION_MS}ms` },
      checkpoints: { every: "1s" },
      signIn: { requestsPerMinute: 10_000 },
      limits: { pendingPerAgent: 100_000, heldPerMinute: 1_000_000, deniedPerMinute: 1_000_000 },
    }),
  );
}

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
 * A gate with every feature on, and no node running. `seen` is what its clients and mock services have witnessed, which
 * `breachesIn` holds against the log.
 */
export async function startBusyShop(options) {
  const [billing, ledger, receiver] = await Promise.all([startTool(), startTool(), startTool()]);
  const seen = {
    /** The state in each reply, with the order that its action is for, and the vote that it took. */
    acknowledged: [],
    effects: [],
    notices: [],
    feed: [],
    /** How the gate answered an application's token, and whether that had been revoked. */
    tokenUses: [],
    /** By run, the calls that each of its envelopes frees. */
    envelopeCounts: new Map(),
  };
  /** By order, the amount that may run. A client sets it just before it sends the last request that the call needs. */
  const permits = new Map();
  const quotes = new Map();
  const run = ({ order, amount }) =>
    seen.effects.push({ order, amount, at: Date.now(), isPermitted: permits.get(order) === amount });

  billing.respond = (response, { path, args }) => {
    response.setHeader("content-type", "application/json");
    if (path === "/quote") return response.end(JSON.stringify({ total: quotes.get(args.order) }));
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

  // The first node lives in the past, to leave actions that are due for erasure.
  const skewMs = -5 * RETENTION_MS;
  const first = { spawned: true, skewMs, firstNode: { inProcess: true } };
  const gate = await startGate(configFor({ billing, ledger, receiver }), { ...first, ...options });
  const agent = await gate.agent();
  const person = (name, role) => gate.person(`${name}@example.com`, role);
  const people = {
    finance: [await person("fay", "finance"), await person("finn", "finance")],
    cfos: [await person("cleo", "cfo"), await person("cyd", "cfo")],
    auditor: await person("audrey", "auditor"),
    user: await (await person("ursula", "staff")).signIn(),
  };
  const old = [];
  for (const order of OLD_ORDERS) {
    permits.set(order, 5);
    const propose = (client) => client.propose("billing.refund", { order, amount: 5 }, { key: order, wait: 30 });
    const { id, state } = (await propose(agent)).body;
    seen.acknowledged.push({ id, state, order });
    old.push(propose);
  }
  await gate.node.stop();
  gate.advance(-skewMs);
  return { gate, agent, ...people, seen, permits, quotes, run, old };
}
