import { spawnSync } from "node:child_process";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { listen } from "../connectors/support.ts";
import { runCli } from "../support/gate.ts";
import { actionOf, connect, eventually, scripted, startMcpGate, startShopGate, textOf } from "./support.ts";

const alive = (pids) =>
  spawnSync("ps", ["-o", "stat=", "-p", pids.join()], { encoding: "utf8" }).stdout.match(/^[^Z\n]/gm);

test.each(["v1", "v2 stateless"])(
  "%s keeps its held call through restarts of the gate and the bridge",
  async (kind) => {
    const { bridge, gate, owner, tool, only } = await startShopGate({ spawned: true });
    const client = await connect(kind, bridge());
    if (kind !== "v1") await client.listen({ toolsListChanged: true });
    const pay = (from = client) => from.call("shop__pay", { amount: 500 });
    const first = pay();
    const action = await only("pending");
    let second;
    await gate.restart("SIGTERM", async () => {
      expect(actionOf(await first).id).toBe(action.id);
      const stop = new AbortController();
      client.call("shop__pay", { amount: 2 }, { signal: stop.signal }).catch(() => {});
      await setImmediate();
      stop.abort();
      second = client.call("shop__pay", { amount: 1 });
    });
    expect((await second).isError).toBeUndefined();
    await eventually(() => expect(client.heard("tools/list_changed")).not.toEqual([]));
    await client.close();
    await owner.approve(action);
    expect((await pay(await connect(kind, bridge()))).isError).toBeUndefined();
    expect(tool.effects.map(({ args }) => args.amount)).toEqual([1, 500]);
  },
);

test("a call that is under way when the gate is killed does not run again", async () => {
  const { bridge, gate, tool } = await startShopGate({ spawned: true });
  tool.respond = () => {};
  const client = await connect("v1", bridge("shop"));
  const call = client.call("pay", { amount: 5 });
  await tool.received();
  await gate.restart("SIGKILL");
  expect(textOf(await call)).toMatch(/may or may not have taken effect/);
  expect(tool.effects).toHaveLength(1);
});

test("a call runs once, however many of its replies are lost after the gate has sent them", async () => {
  const { bridge, gate, tool } = await startShopGate();
  let toLose = 0;
  const proxy = await listen(async ({ method, url, headers, body }, response) => {
    if (method === "GET") return;
    const reply = await fetch(gate.url + url, { method, headers, body });
    const text = await reply.text();
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "text/plain" });
    if (toLose-- > 0) response.write(text.slice(0, 9), () => response.destroy());
    else response.end(text);
  });
  const client = await connect("v1", bridge("shop", "--url", proxy.url));
  const pay = () => client.call("pay", { amount: 5 });
  toLose = 1;
  expect([(await pay()).structuredContent.status, tool.effects.length]).toEqual([200, 1]);
  toLose = 3;
  await expect(pay()).rejects.toThrow("may have run");
  expect([(await pay()).structuredContent.status, tool.effects.length]).toEqual([200, 2]);
  await pay();
  expect(tool.effects).toHaveLength(3);
});

test.each(["v1", "v2 stateless"])("%s cancels a running call through the bridge", async (kind) => {
  const server = scripted();
  const { bridge } = await startMcpGate({ connectors: { s: server.connector } });
  const stop = new AbortController();
  (await connect(kind, bridge("s"))).call("hang", {}, { signal: stop.signal }).catch(() => {});
  await eventually(() => expect(server.received("tools/call")).toHaveLength(1));
  stop.abort();
  await eventually(() => expect(server.received("notifications/cancelled")).toHaveLength(1));
});

test("it says what is wrong with its token, its connector or a line", async () => {
  const { env } = (await startShopGate()).bridge();
  const input = 'not json\n{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":"\u2028"}}\r\n';
  const said = async (args, more) => (await runCli(["mcp", ...args], { env: { ...env, ...more }, input })).stdout;
  expect(await said([], {})).toMatch(/-32700.*\n\{"jsonrpc":"2.0","id":1,"result":\{\}\}\n$/);
  expect(await said([], { COUNTERSIGN_TOKEN: "wrong" })).toMatch(/"id":1.*HTTP 401/);
  expect(await said(["shops"], {})).toMatch(/"id":1.*no connector by this name/);
  expect(await runCli(["mcp"])).toMatchObject({ code: 1, stderr: expect.stringContaining("COUNTERSIGN_TOKEN") });
});

test("30 clients share one server, and no process outlives the clients and the gate", async () => {
  const server = scripted();
  const { at, bridge, gate } = await startMcpGate({ connectors: { s: server.connector } }, { spawned: true });
  const clients = await Promise.all(
    Array.from({ length: 30 }, (_, n) => connect("v1", n < 2 ? bridge("s") : at("/s"))),
  );
  const { pids } = (await clients[0].call("spawn")).structuredContent;
  pids.push(clients[0].transport.pid, clients[1].transport.pid);
  expect([alive(pids).length, server.received("initialize").length]).toEqual([4, 1]);
  await Promise.all(clients.slice(0, -1).map((client) => client.close()));
  await gate.node.stop();
  await eventually(() => expect(alive(pids)).toBeNull());
});
