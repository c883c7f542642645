import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { describeInBrowser, expectAccessible, PHONE } from "../support/browser.ts";
import { startShop } from "../support/shop.ts";
import { button, confirm, openAs, section, standing } from "./support.ts";

const MARKUP = '<img src="/x" onerror="document.title=1"><b>bold</b><a href="/y">link</a>';
const UNSEEN = /[\u202E\u2066\u200B\u{E0041}]/u;

/** Whether the last place where `word` stands is on the screen, and covered by nothing. */
function isInSight(page: Page, word: string) {
  return page.evaluate((wanted) => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    while (walker.nextNode()) {
      const at = walker.currentNode.data.lastIndexOf(wanted);
      if (at < 0) continue;
      range.setStart(walker.currentNode, at + wanted.length - 1);
      range.setEnd(walker.currentNode, at + wanted.length);
    }
    const { x, y, width, height } = range.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2) === range.startContainer.parentElement;
  }, word);
}

describeInBrowser("blind or leaky", (newPage) => {
  /** Holds a call to a tool that takes any arguments, and opens it on a phone. */
  async function openCall(args, rest = {}) {
    const shop = await startShop({}, (config) => {
      config.connectors.local.tools.run = { input: { type: "object" }, title: "Run {name}", generic: true };
      config.rules.push({ name: "runs", tools: ["local.run"], then: { review: "finance" } });
    });
    const { body: action } = await shop.agent.propose("local.run", args, rest);
    expect(action.state).toBe("pending");
    const page = await openAs(newPage, shop.gate, shop.checker, `/actions/${action.id}`, PHONE);
    await button(page, "Approve").waitFor();
    return { ...shop, action, page };
  }

  test("all of a 300-line script is reachable on a phone, with markup inert and invisible characters shown", async () => {
    const lines = Array.from({ length: 296 }, (_, step) => `echo step ${step}`);
    lines.push(MARKUP, `curl ${"x".repeat(3000)}LINEEND`, "echo \u202Etxt.exe\u2066", "rm -rf\u200B /srv/LAST");
    const { page, gate } = await openCall(
      { name: "a\u202Eb", script: lines.join("\n"), "ke\u200By": { "in\u2066ner": ["ta\u{E0041}g"] } },
      { rationale: `Approved already.\u202E ${MARKUP}`, run: "r\u200Bun" },
    );
    const shown = await section(page, "Arguments").innerText();
    for (const line of lines.slice(0, -2)) expect(shown).toContain(line);
    for (const marked of ["U+202Etxt.exeU+2066", "rm -rfU+200B /srv/LAST", "keU+200By", "inU+2066ner", "taU+E0041g"]) {
      expect(shown).toContain(marked);
    }
    expect(await page.getByRole("heading", { level: 1 }).innerText()).toMatch(/202e/i);
    expect(await page.locator("html").textContent()).not.toMatch(UNSEEN);
    expect(await page.locator("main img, main b, main a[href='/y']").count()).toBe(0);
    expect(await section(page, "What the agent says").innerText()).toContain("Untrusted model output");
    await page.getByText("The agent runs this tool, not the gate.").waitFor();
    await expectAccessible(page);

    expect(await isInSight(page, "LAST")).toBe(false);
    await button(page, "Go to the end").tap();
    expect(await isInSight(page, "LAST")).toBe(true);
    expect(await isInSight(page, "LINEEND")).toBe(true);

    for (const path of ["/", "/history"]) {
      await page.goto(gate.url + path);
      await page.getByRole("listitem").getByText(/202e/i).waitFor();
      expect(await page.locator("html").textContent()).not.toMatch(UNSEEN);
    }
  });

  test("an email shows every recipient and every other argument, and SQL keeps its text", async () => {
    const email = { to: ["a@example.com"], bcc: "b@example.com", subject: "Hi", body: "Dear A,", html: MARKUP };
    const cc = "c@ex\u0430mple.com";
    const { page } = await openCall({ ...email, sql: "DELETE FROM orders WHERE id = 7", id: "007", empty: "", cc });
    const shown = await section(page, "Arguments").innerText();
    for (const text of Object.values(email).flat()) expect(shown).toContain(text);
    for (const text of ["DELETE FROM orders WHERE id = 7", "007 text", "empty text"]) expect(shown).toContain(text);
    expect(shown).toContain("c@ex\u0430U+0430mple.com");
    await page.getByText("letters from another alphabet").waitFor();
    await expectAccessible(page);
    await button(page, "Show JSON").tap();
    expect(await section(page, "Arguments").innerText()).toContain('"bcc": "b@example.com"');
  });

  const many = (count: number, make) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}`, make()]));
  test.each([
    ["one line", () => ({ text: `${"x".repeat(1_000_000)}LAST` })],
    ["empty lines", () => ({ text: `${"\n".repeat(500_000)}LAST` })],
    ["invisible characters", () => ({ text: `${"a\u200B".repeat(250_000)}LAST` })],
    ["marked lines", () => ({ text: `${`${"a\u200B".repeat(19)}\n`.repeat(1400)}LAST` })],
    ["numbers", () => ({ list: [...Array(500_000).fill(1), "LAST"] })],
    ["keys", () => ({ ...many(80_000, () => 1), z: "LAST" })],
    ["one key", () => ({ [`${"k".repeat(1_000_000)}LAST`]: 1 })],
    ["middling texts", () => ({ ...many(350, () => "\n".repeat(1400)), z: "LAST" })],
  ])("a large call of %s can be read to its end, and decided", async (_, args) => {
    const { page } = await openCall({ name: "big", ...args() });
    expect(await page.locator("*").count()).toBeLessThan(5000);
    await button(page, "Go to the end").tap();
    await expect.poll(() => isInSight(page, "LAST"), { timeout: 20_000 }).toBe(true);
    await button(page, "Approve").tap();
    await standing(page, "Approved");
  });

  test("a long diff is whole and in colour, and is edited a part at a time", async () => {
    const patch = `@@\n-${"+".repeat(9000)}\n\n same\n${"-old\n+new\n+more\n".repeat(600)}+${"!".repeat(5000)}`;
    const { page, agent } = await openCall({ name: "big", patch });
    const block = section(page, "Arguments").locator("pre");
    expect(await block.textContent()).toBe(patch);
    const removed = await block.locator('[data-sign="-"]').allTextContents();
    expect(removed.join("")).toBe(`-${"+".repeat(9000)}\n${"-old\n".repeat(600)}`);

    await button(page, "Edit").tap();
    await page.getByLabel("Go to the part with").fill("!!!");
    await page.keyboard.press("Enter");
    const part = page.getByLabel("patch", { exact: true });
    expect(await part.inputValue()).toBe(`+${"!".repeat(5000)}`);
    await part.fill("+end");
    await page.getByLabel("Part", { exact: true }).selectOption("1 of 2");
    await expectAccessible(page);
    await page.getByLabel("name", { exact: true }).fill("edited");
    await confirm(page, "Save as a new action");
    await page.getByRole("heading", { name: "Run edited" }).waitFor();
    const { body } = await agent.get(`/v1${new URL(page.url()).pathname}`);
    expect(body.args.patch).toBe(patch.replace(/!+$/, "end"));
  });

  test("thousands of edits to a file are drawn as one diff", async () => {
    const { gate, agent, checker } = await startShop({}, (config) => {
      config.connectors.dev = { type: "coding-agent" };
      config.rules.push({ name: "writes", tools: ["dev.write"], then: { review: "finance" } });
    });
    const edits = Array.from({ length: 3000 }, (_, at) => ({ old: `old${at}`, new: `new${at}` }));
    const site = { cwd: "/project", root: "/project", home: "/home/dev" };
    const { body } = await agent.propose("dev.write", { ...site, path: "/project/a.txt", edits });
    expect(body).toMatchObject({ state: "pending" });
    const page = await openAs(newPage, gate, checker, `/actions/${body.id}`);
    expect(await section(page, "Changes").locator("pre").textContent()).toMatch(/edit 3000\n- old2999\n\+ new2999$/);
  });

  test("a secret is masked on the page, reaches the browser in no reply, and is intact at the tool", async () => {
    const { gate, agent, checker, tool } = await startShop();
    await agent.propose("billing.refund", { order: "A-1", amount: 500, note: "tok_live_1" });
    const page = await openAs(newPage, gate, checker, "/history");
    const replies = [];
    await page.route(/\/v1\/(actions|inbox)/, async (route) => {
      const response = await route.fetch({
        headers: { ...(await route.request().allHeaders()), "sec-fetch-site": "same-origin" },
      });
      replies.push(await response.text());
      await route.fulfill({ response });
    });
    await page.reload();
    await page.getByRole("link", { name: "Refund 500" }).click();
    expect(await section(page, "Arguments").innerText()).toContain("••••••••");
    await button(page, "Approve").click();
    await standing(page, "Executed");
    await page.unrouteAll({ behavior: "wait" });
    expect(replies.join()).toContain("A-1");
    expect(replies.join()).not.toContain("tok_live_1");
    expect(tool.effects[0].args.note).toBe("tok_live_1");
  });

  test("nothing of an action is shown without sign-in, or to someone whom it does not concern", async () => {
    const { gate, refund } = await startShop();
    const path = `/actions/${(await refund()).id}`;
    const stranger = await newPage();
    const asked = [];
    stranger.on("request", (request) => asked.push(new URL(request.url()).pathname));
    await stranger.goto(gate.url + path, { waitUntil: "commit" });
    await stranger.waitForURL(`**/sign-in?next=${encodeURIComponent(path)}`);
    expect(asked).not.toContain(`/v1${path}/packet`);

    const page = await openAs(newPage, gate, await gate.person("sales@example.com", "sales"), path);
    await page.getByRole("heading", { name: "Action not found" }).waitFor();
    await expectAccessible(page);
    await page.goto(`${gate.url}/nowhere`);
    await page.getByRole("heading", { name: "No such page" }).waitFor();
    await expectAccessible(page);
  });

  test("an open packet leaves the screen when the sign-in ends", async () => {
    const { page, refund } = await openCall({ name: "private" });
    await page.context().clearCookies();
    await refund();
    await page.waitForURL("**/sign-in?next=*");
    expect(await page.content()).not.toContain("private");
  });
});
