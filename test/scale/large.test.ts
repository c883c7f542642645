import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { listInbox } from "../../dist/gate/list.js";
import { compileOnce } from "../../dist/gate/policy.js";
import { credentialOf } from "../../dist/identity/callers.js";
import { PEOPLE } from "../../dist/identity/people.js";
import { onBothStores, startGate } from "../support/gate.ts";

const CONFIG = {
  default: { review: "finance" },
  connectors: { local: { type: "caller", tools: { pay: { input: { type: "object" } } } } },
  reviews: { finance: { pattern: "maker-checker", tiers: [{ role: "finance", count: 1 }], assurance: "token" } },
};

onBothStores((store) => {
  test("a page of large actions reads about 8 MiB of them, and the next page has the rest", async () => {
    const gate = await startGate(CONFIG, { store });
    const [agent, finance] = [await gate.agent(), await gate.person("f@example.com", "finance")];
    for (let n = 0; n < 11; n++) await agent.propose("local.pay", { n, note: "x".repeat(1_000_000) });
    const { store: opened } = gate.node.server.gate;
    const read = [];
    const actions = opened.actions.bind(opened);
    opened.actions = (ids) => actions(ids).finally(() => read.push(...ids));

    const { body: first } = await finance.get("/v1/inbox");
    expect([first.items.length, read.length]).toEqual([9, 9]);
    const { body: second } = await finance.get(`/v1/inbox?cursor=${first.nextCursor}`);
    expect([second.items.length, second.nextCursor]).toEqual([2, null]);
  });

  test("approvals of large actions that arrive together open one action at a time", async () => {
    const gate = await startGate(CONFIG, { store });
    const [agent, finance] = [await gate.agent(), await gate.person("f@example.com", "finance")];
    const held = [];
    for (let n = 0; n < 4; n++) held.push((await agent.propose("local.pay", { n, note: "x".repeat(600_000) })).body);
    const { store: opened } = gate.node.server.gate;
    const together = [];
    opened.on("commit", (actions) => actions.length > 0 && together.push(actions.length));

    const approve = ({ id, digest }) => finance.post(`/v1/actions/${id}/decisions`, { decision: "approve", digest });
    const replies = await Promise.all([...held, { ...held[0], id: "act_none" }].map(approve));
    expect(replies.map(({ body }) => body.state ?? body.code)).toEqual([...Array(4).fill("approved"), "not_found"]);
    expect(together).toEqual([1, 1, 1, 1]);
  });

  test("large actions that fall due together are swept in turn, and hold up no small one", async () => {
    const gate = await startGate({ ...CONFIG, limits: { pendingPerAgent: 200, heldPerMinute: 200 } }, { store });
    const agent = await gate.agent();
    const hold = async (args) => (await agent.propose("local.pay", args)).body.id;
    const large = [];
    for (let n = 0; n < 3; n++) large.push(await hold({ n, note: "x".repeat(600_000) }));
    // More than a page.
    const small = await Promise.all(Array.from({ length: 140 }, (_, n) => hold({ n })));
    const commits = [];
    gate.node.server.gate.store.on("commit", (actions) => commits.push(actions.map(({ id }) => id)));

    gate.advance(48 * 3600_000);
    await expect.poll(() => commits.flat().length, { timeout: 20_000 }).toBe(143);
    const order = commits.flat();
    expect([order[0], ...order.slice(-2)]).toEqual(large);
    expect(order.slice(1, -2).sort()).toEqual(small.sort());
    expect(commits.slice(-2)).toEqual([[large[1]], [large[2]]]);
  });
});

test("the inbox does not look at people whom its actions do not concern", async () => {
  const gate = await startGate(CONFIG);
  const [agent, finance] = [await gate.agent(), await gate.person("f@example.com", "finance")];
  await gate.person("sales@example.com", "sales");
  await agent.propose("local.pay", {});
  const node = gate.node.server.gate;
  const list = () => listInbox(node, credentialOf(finance.token), { view: "mine", limit: 50 });
  await list();
  Object.defineProperty(node.store.records.get(PEOPLE, "sales@example.com"), "disabled", { get: expect.unreachable });
  expect((await list()).items).toMatchObject([{ understaffed: false }]);
});

test("a policy is compiled again only if its file, pins or environment differ", () => {
  const [from, env] = [{ source: JSON.stringify(CONFIG), file: "a.yaml", pins: {} }, {}];
  const policy = compileOnce(from, env);
  expect(compileOnce(structuredClone(from), env)).toBe(policy);
  expect(compileOnce(from, {})).not.toBe(policy);
  expect(compileOnce({ ...from, pins: { files: [] } }, env)).not.toBe(policy);
});

test("an operator's command loads no policy compiler", () => {
  const command = new URL("../../dist/cli/commands/agent-add.js", import.meta.url);
  const script = `await import("${command}");
    console.log(Object.keys((await import("node:module")).createRequire("${command}").cache).join());`;
  expect(String(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).not.toMatch(/\/(ajv|yaml)\//);
});
