import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { CLI, runCli, scratchDir } from "../support/gate.ts";
import { startProgram } from "../support/program.ts";
import { startSweeper } from "../support/sweeper.js";

const GATE = "http://10.74.1.1:7466";
const BANK = "10.74.2.2:7467";
const run = promisify(execFile);

async function makeNamespaces(skip) {
  const name = `countersign-${randomUUID().slice(0, 8)}`;
  try {
    await run("deploy/namespaces.sh", ["up", name]);
  } catch (error) {
    const reason = `Network namespaces need Linux, root, iproute2 and procps: ${error.stderr || error.message}`;
    if (process.env.CI === "true") throw new Error(reason);
    skip(reason);
  }
  const sweeper = startSweeper('deploy/namespaces.sh down "$1"', [name]);
  onTestFinished(async () => {
    await sweeper.sweepNow();
    expect((await run("ip", ["netns", "list"])).stdout).not.toContain(name);
  });
  return (host, ...command) => ["netns", "exec", `${name}-${host}`, ...command];
}

test("the agent reaches the tool only through the gate, and the check fails once that is not so", async ({ skip }) => {
  const on = await makeNamespaces(skip);
  const env = {
    PATH: process.env.PATH,
    BANK_URL: `http://${BANK}`,
    BANK_TOKEN: "mock-bank-token",
    COUNTERSIGN_CONFIG: "examples/payments/countersign.yaml",
    COUNTERSIGN_DATA: scratchDir(),
  };
  const added = await runCli(["agent", "add", "payables", "--owner", "owner@example.com", "--json"], {
    env,
    cwd: process.cwd(),
  });
  const bank = startProgram("ip", on("tools", process.execPath, "examples/payments/bank.js"), { env });
  const gate = startProgram("ip", on("gate", process.execPath, CLI, "serve", "--host", "10.74.1.1"), { env });
  await Promise.all([bank.until(/is open/), gate.until(/is listening/)]);

  const asAgent = (...command) => run("ip", on("agent", ...command), { env: { PATH: process.env.PATH } });
  const check = (url = GATE, tool = BANK) => asAgent(process.execPath, "deploy/check-isolation.mjs", url, tool);
  const failure = (text) => ({ code: 1, stdout: expect.stringContaining(`FAILED: ${text}`) });
  async function pay(amount) {
    const call = { tool: "bank.pay", args: { payee: "Example Paper", iban: "DE00000000000000000001", amount } };
    const headers = { authorization: `Bearer ${added.json().token}`, "content-type": "application/json" };
    const request = JSON.stringify({ method: "POST", headers, body: JSON.stringify(call) });
    const url = `${GATE}/v1/actions?wait=30&unlessHeld=true`;
    const script = `fetch("${url}", ${request}).then((reply) => reply.text()).then(console.log)`;
    return JSON.parse((await asAgent(process.execPath, "-e", script)).stdout);
  }

  const isolated = `ok: the gate at ${GATE} answers 200\nok: ${BANK} cannot be reached\n`;
  expect((await check()).stdout).toBe(isolated);
  expect(await pay(25_000)).toMatchObject({ state: "pending" });
  expect(await pay(120)).toMatchObject({ state: "executed", result: { status: 201 } });
  await bank.until(/paid/);
  expect(bank.output.match(/paid.*/g)).toEqual(["paid 120 EUR to Example Paper"]);
  await expect(check("http://10.74.1.1:7400")).rejects.toMatchObject(failure("the gate"));

  // Routes on both sides are not enough, since the gate's host forwards nothing.
  await run("ip", on("agent", "ip", "route", "add", "10.74.2.0/24", "via", "10.74.1.1"));
  await run("ip", on("tools", "ip", "route", "add", "10.74.1.0/24", "via", "10.74.2.1"));
  expect((await check()).stdout).toBe(isolated);

  await run("ip", on("gate", "sysctl", "-w", "net.ipv4.ip_forward=1"));
  await expect(check()).rejects.toMatchObject(failure(`${BANK} can be reached without the gate`));
  // A tool that is merely down must not pass for an isolated one.
  await expect(check(GATE, "10.74.2.2:7400")).rejects.toMatchObject(failure("10.74.2.2:7400 is not shown"));
}, 120_000);
