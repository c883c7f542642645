// Usage: node upstream.js COUNT. An MCP server on stdio with that many tools, and `echo`, which all return their arguments.
import { createInterface } from "node:readline";
import { toolSchema } from "./inputs.js";

const tools = Array.from({ length: Number(process.argv[2]) }, (_, at) => ({
  name: `refund${at}`,
  inputSchema: toolSchema(at),
  outputSchema: toolSchema(at),
}));
tools.push({ name: "echo", inputSchema: { type: "object" } });

const METHODS = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "upstream", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": (params) => ({ content: [], structuredContent: params.arguments }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = METHODS[method] ? { result: METHODS[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
