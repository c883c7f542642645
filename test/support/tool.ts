import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A mock HTTP tool that keeps its own ledger. Set `respond` to answer otherwise, or never. */
export async function startTool() {
  const arrivals = new EventEmitter();
  const tool = {
    url: "",
    effects: [],
    respond: (response, _effect) => response.setHeader("content-type", "application/json").end('{"ok":true}'),
    async received(count = 1) {
      while (tool.effects.length < count) await once(arrivals, "effect");
      return tool.effects[count - 1];
    },
  };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const args = body && request.headers["content-type"]?.includes("json") ? JSON.parse(body) : body;
    const effect = {
      path: request.url,
      key: request.headers["idempotency-key"],
      headers: request.headers,
      args,
      body,
      response,
    };
    tool.effects.push(effect);
    arrivals.emit("effect");
    tool.respond(response, effect);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  tool.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return tool;
}
