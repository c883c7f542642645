import { fileURLToPath } from "node:url";
import { refundsConfig } from "../support/refunds.js";

/** Just under the limit on a request's body. */
export const LARGEST_BYTES = 1_040_000;

const times = (bytes, each, make) => Array.from({ length: Math.floor(bytes / each) }, (_, at) => make(at));

/** Each makes a value whose JSON has about this many bytes, and no more. */
export const SHAPES = {
  "one string": (bytes) => times(bytes, 32, () => "The customer was charged twice. ").join(""),
  "non-ASCII text": (bytes) => times(bytes, 31, () => 'Größe "返金" 🙂 ç\n').join(""),
  "small keys": (bytes) =>
    Object.fromEntries(times(bytes, 11, (at) => [`k${(36 ** 5 - 1 - at).toString(36)}`, at % 10])),
  "a long array": (bytes) => times(bytes, 6, (at) => 100.5 + (at % 800)),
  rows: (bytes) => times(bytes, 48, (at) => ({ sku: `A-${at}`, tags: ["new"], paid: at % 2 === 0 })),
};

/** No two have the same schema. */
export function toolSchema(at) {
  const line = { type: "object", properties: { sku: { type: "string" }, count: { type: "integer", minimum: 1 } } };
  const properties = {
    order: { type: "string", pattern: `^order-.{1,${100 + (at % 50)}}$` },
    amount: { type: "number", maximum: 100_000 + at },
    note: { type: "string", description: `What the customer is told about refund ${at}.` },
    kind: { enum: ["full", "partial", `kind${at}`] },
    lines: { type: "array", items: line },
  };
  return { type: "object", required: ["order", "amount"], properties };
}

/** The refunds' policy, and `billing.import`, which takes any `data` and is held if `hold` is set. */
export function importsConfig(toolUrl) {
  const config = refundsConfig(toolUrl);
  const properties = { batch: { type: "string" }, hold: { type: "boolean" }, data: {} };
  config.connectors.billing.tools.import = {
    path: "/imports",
    input: { type: "object", required: ["hold"], properties },
  };
  config.rules.push(
    { name: "imports", tools: ["billing.import"], when: "!args.hold", then: "allow" },
    { name: "held-imports", tools: ["billing.import"], when: "args.hold", then: { review: "finance" } },
  );
  return config;
}

let batches = 0;

export function importArgs(data, hold = false) {
  return { batch: `batch-${++batches}`, hold, data };
}

/** Adds `billing.refund0` and so on, each with a rule of its own. */
export function withTools(config, count) {
  const { tools } = config.connectors.billing;
  for (let at = 0; at < count; at++) {
    tools[`refund${at}`] = { ...tools.refund, path: `/refunds/${at}`, input: toolSchema(at) };
    config.rules.push({
      name: `refund${at}`,
      tools: [`billing.refund${at}`],
      when: `args.amount <= ${100 + at}`,
      then: "allow",
    });
  }
  return config;
}

/** A connector to an MCP server with so many tools. */
export function upstreamWith(count) {
  return {
    type: "mcp",
    command: [process.execPath, fileURLToPath(new URL("./upstream.js", import.meta.url)), `${count}`],
  };
}
