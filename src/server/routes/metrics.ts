import { setImmediate as nextTurn } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { seesAll } from "../../gate/access.ts";
import { type Gate, present } from "../../gate/gate.ts";
import type { Metrics } from "../../gate/insights/metrics.ts";
import { credentialOf, findCaller } from "../../identity/callers.ts";
import { Problem } from "../../protocol/problem.ts";
import type { App } from "../request.ts";

export function metricsRoute(app: App, gate: Gate): void {
  let loading: Promise<Metrics> | undefined;
  // Loaded by the first action or scrape, so that a start does not wait for the library.
  const load = () => {
    loading ??= import("../../gate/insights/metrics.ts").then(({ createMetrics }) => createMetrics(gate));
    return loading;
  };
  gate.store.on("commit", (actions, from) => {
    if (actions.length === 0) return;
    // After the replies have gone out.
    setImmediate(() =>
      load()
        .then((metrics) => metrics.count(actions, from))
        .catch((err) => gate.log.warn({ err }, "A commit is missing from the metrics")),
    );
  });

  // Scrapes that overlap share one reading.
  let scraping: Promise<string> | undefined;
  const schema = { summary: "Prometheus metrics, for `metrics.token` or an admin's or auditor's token." };
  app.get("/metrics", { schema }, async (request, reply) => {
    await checkScraper(gate, request);
    const [metrics] = await Promise.all([load(), nextTurn()]);
    scraping ??= metrics.scrape().finally(() => {
      scraping = undefined;
    });
    const text = await scraping;
    return reply.header("cache-control", "no-store").type(metrics.contentType).send(text);
  });
}

async function checkScraper(gate: Gate, request: FastifyRequest): Promise<void> {
  const refusal = "Send `Authorization: Bearer` with the configuration's `metrics.token`.";
  const token = request.headers.authorization?.match(/^Bearer +(\S+) *$/i)?.[1];
  if (!token) throw new Problem("unauthenticated", refusal);
  const { records, now } = await present(gate);
  const credential = credentialOf(token);
  const scrapers = gate.policy(records).config.metrics?.token;
  // Hashes are compared, so the time that it takes says nothing of the token.
  if (scrapers && credentialOf(scrapers) === credential) return;
  const caller = findCaller(records, credential, now);
  if (!caller || (caller.kind === "person" && caller.assurance !== "token"))
    throw new Problem("unauthenticated", refusal);
  if (!seesAll(caller, now)) throw new Problem("forbidden", "Only an admin or an auditor may see metrics.");
}
