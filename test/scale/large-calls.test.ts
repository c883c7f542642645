import { once } from "node:events";
import { request } from "node:http";
import Fastify from "fastify";
import { expect, onTestFinished, test, vi } from "vitest";
import { largeBodiesInTurn } from "../../dist/server/large-calls.js";
import { Turns } from "../../dist/server/turns.js";

const LARGE = JSON.stringify("x".repeat(900_000));

/** A server whose replies wait to be let go, and whose turns end only when the test moves the clock. */
async function startServer() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const app = Fastify({ forceCloseConnections: true });
  onTestFinished(() => app.close().finally(vi.useRealTimers));
  const [served, replies, arrived] = [[], new Map(), new Map()];
  app.addHook("onRequest", async (incoming) => {
    incoming.credential = incoming.params.name[0];
    arrived.set(incoming.params.name, incoming.raw);
  });
  app.addHook("preParsing", largeBodiesInTurn(new Turns()));
  app.post("/:name", ({ params: { name } }) => served.push(name) && new Promise((end) => replies.set(name, end)));
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  const until = async (holds) => {
    while (!holds()) await new Promise((resolve) => setTimeout(resolve, 2));
  };
  /** A name's first letter is its caller. Resolves once the server has read the start of the body. */
  async function send(name, body, { whole = true, chunked = false } = {}) {
    const headers = { "content-type": "application/json", ...(!chunked && { "content-length": body.length }) };
    const sent = request(`${url}/${name}`, { method: "POST", headers, agent: false }).on("error", () => {});
    sent.write(whole ? body : body.slice(0, 200_000));
    if (whole) sent.end();
    await until(() => arrived.get(name)?.socket.bytesRead > Math.min(body.length, 70_000));
    return sent;
  }
  const answer = (name) => until(() => replies.has(name)).then(() => replies.get(name)("done"));
  return { served, send, answer, until };
}

test("large bodies take turns by caller, and small ones never wait", async () => {
  const { served, send, answer, until } = await startServer();
  for (const name of ["a1", "a2", "a3", "a4"]) await send(name, LARGE);
  await send("b1", LARGE, { chunked: true });
  await send("a-small", "1");
  await send("a-chunked", "1", { chunked: true });
  await until(() => served.length === 3);
  expect(served.splice(0).sort()).toEqual(["a-chunked", "a-small", "a1"]);
  for (const name of ["a1", "a2", "b1", "a3", "a4"]) await answer(name);
  expect(served).toEqual(["a2", "b1", "a3", "a4"]);
});

test("a stored call that is larger than any body still gets its turn", async () => {
  const turns = new Turns();
  const endFirst = turns.take("a", 100_000, () => {});
  const second = new Promise((begin) => onTestFinished(turns.take("a", 5_000_000, () => begin("begun"))));
  endFirst();
  expect(await second).toBe("begun");
});

test("a sender that stalls or leaves holds nobody up for more than a turn", async () => {
  const { served, send, answer, until } = await startServer();
  await send("stalled", LARGE, { whole: false });
  await send("waits", LARGE);
  const leaving = await send("leaves", LARGE, { whole: false });
  const last = await send("behind", LARGE);
  vi.advanceTimersByTime(150);
  await until(() => served.length === 1);
  vi.advanceTimersByTime(150);
  leaving.destroy();
  await Promise.all([answer("behind"), once(last, "response")]);
  expect(served).toEqual(["waits", "behind"]);
});
