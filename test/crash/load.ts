import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { lostNotices } from "./audit.ts";
import { flowsOf } from "./flows.ts";

const RETRY_MS = 50;
/** Between a client's rounds, so that the quick flows leave the gate time for the others. */
const REST_MS = 25;
const TRIES_TO_GET_THROUGH = 5;

/** One client for each flow, until `finish`, which stops the nodes and returns all that was seen, with the log. */
export function startLoad(shop, nodes = () => [shop.gate.node]) {
  const { gate, agent, seen } = shop;
  const progress = new EventEmitter();
  let [turn, stopping, abandoned] = [0, false, false];
  onTestFinished(() => {
    stopping = abandoned = true;
  });
  const anyNode = () => nodes()[turn++ % nodes().length];
  const hasDied = (node) => node.process?.signalCode !== null;

  async function ask(client, request, refusals = []) {
    while (!abandoned) {
      const node = anyNode();
      const reply = hasDied(node) ? undefined : await request(client.at(node)).catch(() => undefined);
      if (reply && reply.status !== 503) {
        if (reply.status >= 300 && ![409, ...refusals].includes(reply.status)) {
          throw new Error(`The gate answered ${reply.text}`);
        }
        progress.emit("reply");
        return reply;
      }
      await sleep(RETRY_MS);
    }
    return await new Promise(() => {});
  }

  async function act(client, request, about = {}) {
    const { status, body } = await ask(client, request);
    if (status < 300) seen.acknowledged.push({ id: body.id, state: body.state, ...about });
    return body;
  }

  const flows = flowsOf(shop, { ask, act, anyNode });
  let resting = [];
  const clients = Promise.all(
    Object.entries(flows).map(async ([name, flow]) => {
      let gotThrough = false;
      for (let lateTries = 0; !abandoned && (!stopping || !gotThrough); await sleep(REST_MS)) {
        if (!stopping && resting.includes(name)) continue;
        if (stopping && ++lateTries > TRIES_TO_GET_THROUGH) throw new Error(`The ${name} flow never got through.`);
        if ((await flow()) !== false) gotThrough = true;
      }
    }),
  );

  return {
    /** These flows start no new round. */
    rest(names) {
      resting = names;
    },
    /** Rejects if a client fails first. */
    until: (promise) => Promise.race([promise, clients]),
    async replies(count) {
      for (let heard = 0; heard < count; heard++) await Promise.race([once(progress, "reply"), clients]);
    },
    async finish() {
      stopping = true;
      await clients;
      await flows.feed();
      // If they never come, the audit names them.
      const patience = { timeout: 40_000, interval: 250 };
      await vi.waitUntil(() => lostNotices(seen).length === 0, patience).catch(() => {});
      const lateRepeats = [];
      for (const propose of shop.old) lateRepeats.push((await ask(agent, propose)).body);
      for (const node of nodes()) await node.stop();
      const logFaults = [];
      const entries = await gate.entries(undefined, (error) => logFaults.push(error.message));
      return { ...seen, lateRepeats, entries, logFaults };
    },
  };
}
