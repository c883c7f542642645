import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const PROVIDER = new URL("../../dist/server/oauth/provider.js", import.meta.url);

test("making the provider's key survives garbage collections", async () => {
  const script = `const { newSigningKey } = await import("${PROVIDER}");
    for (let n = 0; n < 3000; n += 1) newSigningKey();
    console.log(newSigningKey().crv);`;
  const args = ["--max-semi-space-size=1", "--input-type=module", "--eval", script];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 50_000, killSignal: "SIGKILL" });
  expect(stdout).toBe("Ed25519\n");
}, 60_000);
