import { once } from "node:events";
import type { Command } from "commander";
import { narrator } from "../../demo/narrator.ts";
import { withStage } from "../../demo/stage.ts";
import { type Audience, showSampleData, tellStory } from "../../demo/story.ts";
import { parsePort } from "../port.ts";
import { withProgress } from "../progress.ts";

/** How long the further scenes wait for a sign of life. */
const PATIENCE_MS = 60_000;

export function define(command: Command): void {
  command
    .description("Try the gate on a sample shop, in a scratch folder")
    .option("--port <number>", "0 picks a free one", parsePort, 0)
    .option("--sample-data", "load four weeks of made-up history, and open Insights")
    .action(async ({ port, sampleData }: { port: number; sampleData?: boolean }) => {
      const leaving = new AbortController();
      const { signal } = leaving;
      // Not `once`: under npm, one Ctrl-C arrives twice.
      for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => leaving.abort());
      const { json } = command.optsWithGlobals<{ json?: boolean }>();
      const { stdin, stdout } = process;
      // A reader such as `head` may leave early.
      stdout.on("error", () => leaving.abort());
      const tell = narrator(json ? () => {} : console.log, stdout.isTTY && stdout.hasColors());
      let links = 0;
      const onLink = (link: string) => json && links++ === 0 && console.log(JSON.stringify({ link }));
      const audience: Audience = { tell, signal, onLink, patienceMs: PATIENCE_MS };

      await withStage({ port, loading: sampleData ? withProgress : undefined }, async (stage) => {
        if (sampleData) await showSampleData(stage, audience);
        const stayed = sampleData || (await tellStory(stage, audience));
        if (signal.aborted) return;
        tell.say("To put the gate in front of your own MCP server: countersign init -- COMMAND");
        if (!sampleData && (!stayed || json || !stdin.isTTY || !stdout.isTTY)) return;
        tell.say(`The inbox stays open at ${stage.inboxUrl} until you press Ctrl-C.`);
        await once(signal, "abort");
      });
      tell.say("The demo has stopped, and its scratch folder is gone.");
    });
}
