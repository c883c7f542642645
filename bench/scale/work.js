// What users ask of a gate whose policy came from `importsConfig`. Each function throws unless all went as it should.
import assert from "node:assert/strict";
import { refundArgs } from "../support/refunds.js";
import { importArgs } from "./inputs.js";

export async function allowed({ request, agentToken }, tool, args) {
  const { state } = await request("POST", "/v1/actions?wait=55", { tool, args }, agentToken);
  assert.equal(state, "executed");
}

async function hold({ request, agentToken }, tool, args) {
  const action = await request("POST", "/v1/actions", { tool, args }, agentToken);
  assert.equal(action.state, "pending");
  return action;
}

async function approve({ request, personToken }, { id, digest }) {
  const path = `/v1/actions/${id}/decisions?wait=55`;
  assert.equal((await request("POST", path, { decision: "approve", digest }, personToken)).state, "executed");
}

/** It is held, found by a search, shown to its approver and approved. */
export async function reviewedImport(gate, data) {
  const args = importArgs(data, true);
  const action = await hold(gate, "billing.import", args);
  const read = (path) => gate.request("GET", path, undefined, gate.personToken);
  assert.equal((await read(`/v1/actions?state=pending&limit=1&q=${args.batch}`)).items[0].id, action.id);
  await read(`/v1/actions/${action.id}/packet`);
  await approve(gate, action);
}

/** So many calls are held, each with a connection that waits for it, before the first is approved. */
export async function waiters(gate, count) {
  const actions = await inParallel(Array(count).fill(500), (amount) =>
    hold(gate, "billing.refund", refundArgs(amount)),
  );
  const waits = actions.map(({ id }) => gate.request("GET", `/v1/actions/${id}?wait=55`, undefined, gate.agentToken));
  await gate.request("GET", `/v1/actions/${actions[0].id}?wait=1`, undefined, gate.agentToken);
  await inParallel(actions, (action) => approve(gate, action));
  for (const { state } of await Promise.all(waits)) assert.equal(state, "executed");
}

/** All are held before any is approved. */
export async function approvedTogether(gate, data) {
  const actions = await inParallel(data, (one) => hold(gate, "billing.import", importArgs(one, true)));
  await inParallel(actions, (action) => approve(gate, action));
}

/** By 32 clients. */
export async function inParallel(items, work) {
  const [queue, results] = [items.entries(), []];
  const client = async () => {
    for (const [at, item] of queue) results[at] = await work(item, at);
  };
  await Promise.all(Array.from({ length: 32 }, client));
  return results;
}
