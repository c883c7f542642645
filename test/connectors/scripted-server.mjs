// An MCP server of revision 2025-11-25 that writes its messages by hand, so that it can say what no SDK would.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { linesOf } from "../../dist/cli/bridge/lines.js";

const NAMES = ["say", "fail", "hang", "die", "huge", "environment", "spawn", "announce"];
export const TOOLS = NAMES.map((name) => ({ name, inputSchema: { type: "object" } }));

export function answer({ id, method, params }, { write, tools }) {
  const reply = (member, text) => write(`{"${member}":${text},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`);
  const result = (value) => reply("result", JSON.stringify(value));
  if (method === "initialize") {
    const capabilities = { tools: { listChanged: true } };
    return result({ protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "scripted", version: "1" } });
  }
  if (method === "tools/list") {
    const start = Number(params.cursor ?? 0);
    const all = tools();
    return result({
      tools: all.slice(start, start + 3),
      nextCursor: start + 3 < all.length ? `${start + 3}` : undefined,
    });
  }
  if (method !== "tools/call") return id === undefined ? undefined : reply("error", '{"code":-32601,"message":"No"}');
  switch (params.name) {
    case "say":
      return reply("result", params.arguments.text);
    case "fail":
      return reply("error", JSON.stringify({ code: params.arguments.code, message: "No" }));
    case "huge":
      return result({ content: [{ type: "text", text: "x".repeat(11 * 2 ** 20) }] });
    case "environment":
      return result({ content: [], structuredContent: process.env });
    case "die":
      return process.exit(3);
    case "announce":
      write('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}');
      return result({ content: [] });
    case "spawn": {
      const stubborn = () => {
        process.on("SIGTERM", () => {});
        setTimeout(() => {}, 60_000);
      };
      if (params.arguments.stubborn) stubborn();
      const child = spawn(process.execPath, ["-e", `(${stubborn})()`], { stdio: "inherit" });
      child.unref();
      return result({ content: [], structuredContent: { pids: [process.pid, child.pid] } });
    }
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log("A banner that is not JSON");
  const tools = () => JSON.parse(readFileSync("tools.json", "utf8"));
  for await (const line of linesOf(process.stdin)) {
    appendFileSync("received.jsonl", `${line}\n`);
    answer(JSON.parse(line), { write: console.log, tools });
  }
}
