// One gate of a given size, and what is asked of it through each interface.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { parse } from "yaml";
import { createGate } from "../../dist/client/index.js";
import { defer, scratchDir } from "../support/clean-up.js";
import { startGate } from "../support/gate.js";
import { refundArgs } from "../support/refunds.js";
import { importArgs, importsConfig, LARGEST_BYTES, SHAPES, upstreamWith, withTools } from "./inputs.js";
import { cpuMs, runCommand } from "./usage.js";
import { allowed, inParallel, reviewedImport, waiters } from "./work.js";

const PRESET = new URL("../../presets/coding-agent.yaml", import.meta.url);

function configFor(toolUrl, tools, listFile) {
  const config = withTools(importsConfig(toolUrl), tools);
  const { connectors, reviews, rules } = parse(readFileSync(PRESET, "utf8"));
  const { refund, import: imports } = config.connectors.billing.tools;
  config.connectors.billing.tools.screened = refund;
  Object.assign(config.connectors, connectors, {
    local: { type: "caller", tools: { import: { input: imports.input } } },
    upstream: upstreamWith(tools),
  });
  Object.assign(config.reviews, reviews);
  config.lists = { blocked: { file: listFile, refresh: "1h", maxAge: "2h" } };
  config.rules.push(
    ...rules,
    { name: "others", tools: ["local.import", "upstream.*"], then: "allow" },
    { name: "screened", tools: ["billing.screened"], when: "!(args.order in lists.blocked)", then: "allow" },
  );
  return config;
}

async function connectMcp({ url, agentToken }) {
  const client = new Client({ name: "bench", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${agentToken}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  defer(() => client.close());
  return client;
}

function hookOf({ dir, url, agentToken }) {
  const cwd = join(dir, "project");
  mkdirSync(join(cwd, ".git"), { recursive: true });
  const env = { HOME: dir, COUNTERSIGN_URL: url, COUNTERSIGN_TOKEN: agentToken };
  let calls = 0;
  return (tool_name, tool_input) => {
    const call = { session_id: "bench", cwd, tool_name, tool_input, tool_use_id: `call-${++calls}` };
    const input = JSON.stringify({ ...call, hook_event_name: "PreToolUse" });
    const command = runCommand(["hook", "claude-code"], { env, input });
    // The hook prints nothing only if the gate allowed the call.
    assert.equal(command.stdout, "");
    return command;
  };
}

/** `share` is of the largest size. A feature is `{ grows, cases }`, and each case does its work once. */
export async function featuresAt(share, toolUrl, databaseUrl) {
  const [bytes, count] = [LARGEST_BYTES * share, 1000 * share];
  const listFile = join(scratchDir(), "blocked.txt");
  writeFileSync(listFile, Array.from({ length: count * 100 }, (_, at) => `Kundin Müller ${at}\n`).join(""));
  const gate = await startGate(configFor(toolUrl, count, listFile), { databaseUrl });
  const startMs = cpuMs([gate.pid]);
  const [sdk, mcp, hook] = [
    createGate({ url: gate.url, token: gate.agentToken }),
    await connectMcp(gate),
    hookOf(gate),
  ];

  const values = Object.entries(SHAPES).map(([shape, make]) => [shape, make(bytes)]);
  const texts = values.filter(([, value]) => typeof value === "string");
  const each = (inputs, work) => ({ grows: true, cases: inputs.map(([shape, value]) => [shape, () => work(value)]) });
  const one = (work, grows = true) => ({ grows, cases: [["", work]] });
  const smallCalls = (call) => one(() => inParallel(Array(200).fill(5), (amount) => call(refundArgs(amount))), false);
  const overMcp = async (name, args) => assert(!(await mcp.callTool({ name, arguments: args })).isError);
  const guarded = sdk.guard("local.import", ({ data }) => data);
  const line = Array.from({ length: count }, (_, at) => `wc -l "src/größe ${at}.ts"`).join(" && ");

  const features = {
    "HTTP: an allowed call of 1 MiB": each(values, (data) => allowed(gate, "billing.import", importArgs(data))),
    "HTTP: a call of 1 MiB, found, shown and approved": each(values, (data) => reviewedImport(gate, data)),
    "SDK: a guarded function with 1 MiB in and out": each(values, (data) => guarded(importArgs(data))),
    "MCP: a call with 1 MiB in and out": each(values, (data) => overMcp("upstream__echo", importArgs(data))),
    "Hook: writing a file of 1 MiB": each(texts, (content) => hook("Write", { file_path: "notes.txt", content })),
    "Hook: a line of 1,000 commands": one(() => hook("Bash", { command: line })),
    "SDK: listing 2,000 tools": one(async () => assert((await sdk.tools()).length > 2 * count)),
    "MCP: listing 2,000 tools": one(async () => {
      assert((await mcp.request({ method: "tools/list" })).tools.length > 2 * count);
    }),
    "HTTP: 200 calls to one of 2,000 tools": smallCalls((args) => allowed(gate, "billing.refund7", args)),
    "MCP: 200 calls to one of 2,000 tools": smallCalls((args) => overMcp("upstream__refund7", args)),
    "HTTP: 200 calls against a list of 100,000": smallCalls((args) => allowed(gate, "billing.screened", args)),
    "HTTP: 1,000 waiters": one(() => waiters(gate, count)),
    "CLI: `policy apply` with 2,000 tools and that list": one(() => runCommand(["policy", "apply"], { env: gate.env })),
  };
  return { pid: gate.pid, startMs, features };
}
