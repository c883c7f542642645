import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { DEFAULT_URL } from "../../protocol/address.ts";
import { RUN_HEADER } from "../../protocol/mcp.ts";
import { randomText } from "../../protocol/random.ts";
import { Bridge } from "../bridge/bridge.ts";
import { linesOf } from "../bridge/lines.ts";
import { Link } from "../bridge/link.ts";

/** After its input has ended, for answers that are on their way. Stock clients send SIGTERM after 2 s. */
const LAST_ANSWERS_MS = 1500;

interface Options {
  url?: string;
  tokenFile?: string;
  run?: string;
  wait?: string;
}

export function define(command: Command): void {
  command
    .description("Bridge an MCP client on stdio to a running gate")
    .argument("[connector]", "serve only this connector, under its tools' own names")
    .addOption(new Option("--url <url>", `the gate's address (default: ${DEFAULT_URL})`).env("COUNTERSIGN_URL"))
    .option("--token-file <file>", "holds the agent's token (default: $COUNTERSIGN_TOKEN)")
    .addOption(new Option("--run <name>", "the run (default: one for each client process)").env("COUNTERSIGN_RUN"))
    .option("--wait <seconds>", 'how long a held call waits before "not run yet" (default: 45)')
    .action(serve);
}

async function serve(connector: string | undefined, options: Options): Promise<void> {
  const token = (options.tokenFile ? readFileSync(options.tokenFile, "utf8") : process.env.COUNTERSIGN_TOKEN)?.trim();
  if (!token || !/^[!-~]+$/.test(token))
    throw new Error("Give an agent's token in COUNTERSIGN_TOKEN, or with --token-file.");
  const run = options.run || derivedRun();
  if (!/^[!-~][ -~]{0,255}$/.test(run)) throw new Error("A run's name is at most 256 printable ASCII characters.");
  const link = new Link(endpoint(connector, options), {
    authorization: `Bearer ${token}`,
    [RUN_HEADER]: run,
    // The stateless revision gets none from the gate, which must still tell this client's request ids from another's.
    "mcp-session-id": randomText(16),
  });
  const bridge = new Bridge(link, (message) => process.stdout.write(`${message}\n`));

  // A client that has gone takes its end of both pipes with it.
  process.stdout.on("error", () => process.exit());
  const underWay = new Set<Promise<unknown>>();
  for await (const line of linesOf(process.stdin)) {
    const taken: Promise<unknown> = bridge.take(line).then(() => underWay.delete(taken));
    underWay.add(taken);
  }
  await Promise.race([Promise.all(underWay), sleep(LAST_ANSWERS_MS, undefined, { ref: false })]);
  bridge.close();
}

function endpoint(connector: string | undefined, { url: given, wait }: Options): URL {
  const base = (given || DEFAULT_URL).trim();
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) {
    throw new Error(`The gate's address must start with http:// or https://, and ${base} does not.`);
  }
  const url = new URL(`${base.replace(/\/+$/, "")}/mcp${connector ? `/${encodeURIComponent(connector)}` : ""}`);
  if (wait !== undefined) url.searchParams.set("wait", wait);
  return url;
}

/** Names the client's process rather than this one, so that a call made again through a restarted bridge is a repeat. */
function derivedRun(): string {
  return `mcp-${hash("sha256", JSON.stringify([hostname(), process.ppid, process.cwd()])).slice(0, 16)}`;
}
