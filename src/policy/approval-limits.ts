import { Decimal } from "./decimal.ts";
import type { Path } from "./document.ts";
import type { LoadedConfig } from "./load.ts";
import type { Policy } from "./types.ts";
import { quote, suggest } from "./wording.ts";

export function compileApprovalLimits({ config, document }: LoadedConfig): Policy["approvalLimit"] {
  const index = <From, To>(
    record: Record<string, From>,
    path: Path,
    normalize: (key: string) => string,
    convert: (value: From, path: Path) => To,
  ) => {
    const map = new Map<string, To>();
    for (const [key, value] of Object.entries(record)) {
      if (map.has(normalize(key))) document.error([...path, key], `${quote(key)} appears twice.`, "key");
      map.set(normalize(key), convert(value, [...path, key]));
    }
    return map;
  };
  const byCurrency = (limits: Record<string, string>, path: Path) =>
    index(
      limits,
      path,
      (code) => code.toUpperCase(),
      (amount) => new Decimal(amount),
    );
  const roles = index(config.approvalLimits.roles, ["approvalLimits", "roles"], String, byCurrency);
  const people = index(
    config.approvalLimits.people,
    ["approvalLimits", "people"],
    (email) => email.normalize("NFKC").toLowerCase(),
    byCurrency,
  );

  // A misspelt role would leave the real one without its limit.
  const deciding = new Set(
    Object.values(config.reviews).flatMap(({ tiers, escalation }) => [...tiers, ...escalation].map(({ role }) => role)),
  );
  for (const role of roles.keys()) {
    if (deciding.has(role)) continue;
    const hint = suggest(
      role,
      [...deciding].filter((each) => !roles.has(each)),
    );
    const [path, message] = [["approvalLimits", "roles", role], `No review names the role ${quote(role)}.${hint}`];
    if (hint.endsWith("?")) document.error(path, message, "key");
    else document.warn(path, message);
  }
  for (const [name, { tiers }] of Object.entries(config.reviews)) {
    for (const [position, { role, limits }] of tiers.entries()) {
      if (!limits || roles.has(role) || people.size > 0) continue;
      document.warn(
        ["reviews", name, "tiers", position],
        `${quote(role)} has no approval limit, so nobody can fill this tier.`,
      );
    }
  }

  return (tier, role, email, money) => {
    if (tier.limits === false) return { fits: true };
    const limits = people.get(email.toLowerCase()) ?? roles.get(role);
    if (!limits || !money) return { fits: tier.limits !== true };
    const currency = money.currency?.toUpperCase() ?? "";
    const limit = limits.get(currency);
    return limit ? { fits: limit.gte(money.amount), limit: `${limit.toFixed()} ${currency}` } : { fits: false };
  };
}
