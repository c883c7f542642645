import { expect, test } from "vitest";
import { describeInBrowser, expectAccessible, PHONE } from "../support/browser.ts";
import { startGate } from "../support/gate.ts";
import { enrolWithPasskey, linkFor, press, siteOf } from "./devices.ts";

describeInBrowser("enrolment and sign-in", (newPage) => {
  test("a link enrols with one button on a device with no authenticator, and ends where it says", async () => {
    const gate = await startGate({ default: "deny" });
    const link = (await linkFor(gate, "Ann@Example.com", "finance")).replace("#", "?next=/history#");
    const page = await newPage(PHONE);
    await page.goto(link);
    await page.getByText("ann@example.com").waitFor();
    expect(await page.getByRole("button").count()).toBe(1);
    await expectAccessible(page);
    await press(page, "Enrol and sign in");
    await page.getByRole("button", { name: "Add a passkey" }).waitFor();
    await expectAccessible(page);
    await press(page, "Not now");
    await page.waitForURL(`${siteOf(gate)}/history`);
    expect(await page.context().cookies()).toMatchObject([{ name: "countersign", httpOnly: true, sameSite: "Strict" }]);
    await page.goto(`${siteOf(gate)}/account`);
    await press(page, "Pair a phone");
    await page.getByText("/pair#").waitFor();

    await page.goto(link);
    await page.getByRole("heading", { name: "This link does not work" }).waitFor();
  });

  test("after signing out, a passkey signs in again and returns to the page that was asked for", async () => {
    const gate = await startGate({ default: "deny" });
    const page = await enrolWithPasskey(await newPage(), gate, "ann@example.com");
    await page.getByRole("link", { name: "Sign out" }).click();
    await page.getByRole("heading", { name: "Sign out" }).waitFor();
    await expectAccessible(page);
    await press(page, "Sign out");
    await page.waitForURL("**/sign-in");
    await page.goto(`${siteOf(gate)}/history`);
    await page.getByText("countersign person add").waitFor();
    await expectAccessible(page);
    await press(page, "Sign in with a passkey");
    await page.waitForURL(`${siteOf(gate)}/history`);
    await page.getByText("ann@example.com").waitFor();
  });
});
