import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callOf, compile, faults, rule, withTool } from "./support.ts";

const [ONE, TWO] = ["Jos\u00e9", "Jose\u0301"];
const lists = { flagged: ["4711"], composed: [ONE], decomposed: [TWO] };

/** True, false, or why the condition has no value. */
function evaluate(when, args = {}, tool = {}) {
  const policy = compile(withTool(tool, { rules: [rule("r", "allow", { when })], lists }));
  const [{ outcome, why }] = policy.explain(callOf(policy, "app.pay", args)).rules;
  return outcome === "failed" ? why : outcome === "matched";
}

describe("numbers", () => {
  test.each([
    ["2.5 * 2 == 5 && 2 * 2.5 == 5.0 && 1 + 0.5 > 1 && 3 - 0.5 == 2.5 && 5 / 2.0 == 2.5", {}],
    ["args.a + args.b == 0.3 && args.a + args.b <= 0.3", { a: 0.1, b: 0.2 }],
    ["args.a * 100 == 1999 && args.a / 100 == 0.1999", { a: 19.99 }],
    ["args.a % 2 == 1 && args.a / 2 == 3.5 && 7 / 2 == 3", { a: 7 }],
    ["args.a + 100 > 100 && -(args.a + 100) < -100", { a: 1e-300 }],
    ["args.a in [1, 2] && args.items[args.a] == 'b' && size(args.items) * 1.5 == 3", { a: 1, items: ["a", "b"] }],
    ["args.a == 1234567890123456800 && args.a < 1234567890123456801", { a: 1234567890123456800 }],
    ["double(args.a) > 1 && string(double(args.a)) == args.a && int(args.a) == 1", { a: "1.000000000000000000001" }],
    ["args.a in [7, '7'] && args.b in [7, '7'] && args.a != 'seven' && args.b != 8", { a: 7, b: "7" }],
    ["args.a * 1.125 == 9 && args.b != '10.000' && 1000.500 > 0.500", { a: 8, b: "" }],
    ["2u + 0.5 == 2.5 && 2u * 3 == 6", {}],
  ])("%s", (when, args) => expect(evaluate(when, args)).toBe(true));

  test("an amount keeps all its digits", () => {
    const over = (amount) => evaluate("amount > 100", { amount }, { amount: "args.amount" });
    expect(["100.000000000000000000001", "100.00", "99.999999999999999999999"].map(over)).toEqual([true, false, false]);
  });

  test("sums of cents agree with integer arithmetic", () => {
    const policy = compile(withTool({}, { rules: [rule("r", "allow", { when: "args.a + args.b <= args.limit" })] }));
    const cents = fc.integer({ min: 0, max: 1e12 });
    const property = fc.property(cents, cents, fc.integer({ min: -1, max: 1 }), (a, b, slack) => {
      const args = { a: a / 100, b: b / 100, limit: (a + b + slack) / 100 };
      expect(policy.classify(callOf(policy, "app.pay", args)).kind).toBe(slack < 0 ? "deny" : "proceed");
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("what cannot be evaluated says why, and quotes no value", () => {
  test.each([
    ["args.a > 1", {}, "args.a is absent"],
    ["args.a > 1", { a: "hush" }, "> does not apply to string and number"],
    ["double(args.a) > 1", { a: "hush" }, "a text is not a plain decimal number"],
    ["double(args.a) > 1", { a: "" }, "a text is not a plain decimal number"],
    ["true && args.a / args.a > 1", { a: 0 }, "it divides by zero"],
    ["timestamp(args.a) > now", { a: "hush" }, "timestamp() does not apply to its value"],
    ["{'a': true}[args.a]", { a: "hush" }, /absent$/],
    ["'a'.matches(args.a)", { a: "(hush" }, /^a pattern is not a valid RE2/],
    ["args.a in lists.flagged", { a: 4711 }, /holds text/],
    ["args.a == 4711", { a: "04711" }, "it compares a number with its text"],
    ["args.a in ['4711', 'x']", { a: 4711 }, "it compares a number with its text"],
    ["args.a != true", { a: "True" }, "it compares a truth value with its text"],
    ["args.a", { a: "hush" }, "it is neither true nor false"],
  ])("%s on %j", (when, args, expected) => {
    const why = evaluate(when, args);
    expect(why).toMatch(expected);
    expect(why).not.toContain("hush");
  });
});

describe("text", () => {
  const conditions = [
    ...["composed", "decomposed"].flatMap((name) => [
      `lists.${name}.exists(value, value == args.a)`,
      `lists.${name}.exists(value, args.a.startsWith(value) && args.a.endsWith(value))`,
    ]),
    ...[ONE, TWO].flatMap((name) => [`args.a in ["${name}"]`, `!(args.a != "${name}")`]),
  ];

  test.each(conditions)("%s holds of either spelling, and of nothing else", (when) => {
    const texts = [ONE, TWO, "Jose", "jos\u00e9", `${ONE} `, "Jose\u0300", "\uff2aos\u00e9"];
    expect(texts.map((a) => evaluate(when, { a }))).toEqual([true, true, false, false, false, false, false]);
  });

  test("a named list holds a text however it is composed", () => {
    for (const a of [ONE, TWO])
      expect(evaluate("args.a in lists.composed && args.a in lists.decomposed", { a })).toBe(true);
  });

  test("a part is found in either spelling, and composing hides none", () => {
    expect(evaluate(`args.a.contains("${ONE}")`, { a: `to ${TWO}.` })).toBe(true);
    expect(evaluate("args.a.contains('>')", { a: "echo >\u0338file" })).toBe(true);
  });

  test("a pattern that tells two spellings apart denies", () => {
    expect(evaluate(`args.a.matches("${ONE}")`, { a: ONE })).toBe(true);
    expect(evaluate(`args.a.matches("${ONE}")`, { a: TWO })).toMatch(/NFC/);
    expect(evaluate("args.a.matches('^Jos')", { a: TWO })).toBe(true);
  });

  test("a flood of combining marks is refused, not sorted", () => {
    expect(evaluate("args.a in lists.composed", { a: `e${"\u0301\u0323".repeat(200_000)}` })).toMatch(/30 combining/);
  });
});

describe("arguments are only data", () => {
  test.each([
    ["args.a.value == 5 && args.a != 5", { a: { $typeName: "google.protobuf.DoubleValue", value: 5 } }],
    ["args.constructor == 1 && !has(args.toString)", { constructor: 1 }],
    ["has(args.a) && 'a' in args && args.a == null", { a: null }],
    ["args.a.lowerAscii().endsWith('@example.com')", { a: "X@Example.COM" }],
    ["!args.a.matches('^(a+)+$')", { a: `${"a".repeat(100_000)}!` }],
    ["args.a.map(x, x + 1).filter(x, x > 1).size() == 49999", { a: Array.from({ length: 50_000 }, (_, n) => n) }],
    ["args.a.map(x, x.map(y, y * 2)) == [[2], [4, 6]]", { a: [[1], [2, 3]] }],
    ["tool == 'app.pay' && agent == 'support-bot' && requester == 'owner@example.com' && environment != ''", {}],
  ])("%s", (when, args) => expect(evaluate(when, args)).toBe(true));
});

test.each([
  "now.getHours() == 22 && now.getDayOfWeek() == 1 && now.getDayOfYear() == 153",
  "now.getHours('Europe/Berlin') == 0 && now.getDayOfWeek('Europe/Berlin') == 2 && now.getDate('Europe/Berlin') == 4",
  "now.getHours('America/St_Johns') == 20 && now.getMinutes('-02:30') == 0 && now.getHours('UTC') == 22",
  "now - duration('1h') == timestamp('2030-06-03T21:30:00Z')",
])("time: %s", (when) => expect(evaluate(when)).toBe(true));

describe("checks at load", () => {
  const input = {
    type: "object",
    required: ["amount", "order", "payee", "items", "mode"],
    properties: {
      amount: { type: "number" },
      order: { type: "string" },
      note: { type: ["string", "null"] },
      mode: { enum: ["fast", "slow"] },
      payee: { $ref: "#/$defs/payee" },
      items: { type: "array", items: { type: "object", required: ["sku"], properties: { sku: { type: "string" } } } },
      tags: { type: "object", additionalProperties: { type: "string" } },
    },
    $defs: { payee: { type: "object", required: ["iban"], properties: { iban: { type: "string" } } } },
  };
  const config = (when) => withTool({ input }, { rules: [rule("r", "allow", { when })], lists });

  test.each([
    ['"a" == 5', /compares text with a number/],
    ['args.amount == "5"', /compares a number with text/],
    ["args.order in [1, 2]", /compares text with a number/],
    ["args.amount in lists.flagged", /compares a number with text/],
    ["args.order > 5", /">" does not apply to text and a number/],
    ["args.amount.startsWith('1')", /"startsWith" does not apply/],
    ["args.amount", /gives a number, and must give a boolean/],
    ["args.amount && true", /args.amount is a number where a boolean is needed/],
    ["args.payee.ibam == 'x'", /args.payee has no "ibam". Did you mean "iban"/],
    ["args['ordr'] == 'x'", /Did you mean "order"/],
    ["args.items[0].skew == 'x'", /Did you mean "sku"/],
    ["args.items.exists(i, i.skew == 'x')", /Did you mean "sku"/],
    ["args.order.id == 'x'", /is text, and has no field/],
    ["has(args.nte)", /Did you mean "note"/],
    ["'nte' in args", /Did you mean "note"/],
    ["args.tags.team == 5", /compares text with a number/],
    ["args.mode == 'fsat'", /never "fsat". Did you mean "fast"/],
    ["args.order != null", /Test for an absent field with has/],
    ["arg.amount > 1", /Unknown variable "arg". Did you mean "args"/],
    ["amount > 1", /declares no `amount`. Did you mean "args.amount"/],
    ["approver.email == 'x'", /Unknown variable "approver"/],
    ["args.order.startswith('x')", /Did you mean "startsWith"/],
    ["args.order.matches('(')", /not a valid RE2/],
    ["args.order in lists.flaged", /Did you mean "flagged"/],
    ["args.order in lists[args.order]", /Name the list/],
    ["now.getHours('Europe/Berlim') > 8", /Unknown time zone/],
    ["now + duration('1d') > now", /"1d" is not a duration/],
    ["args.amount > 0.12345678901234567891", /would be changed by a double/],
    ["args.amount = 1", /not valid CEL.*==/],
    ["args.amount > 1 and true", /not valid CEL.*&&/],
  ])("%s", (when, expected) => expect(faults(config(when))).toEqual([expect.stringMatching(expected)]));

  test.each([
    "has(args.note) && args.note != null && args.note.contains('x')",
    "has(args.tags) && args.tags.exists(key, args.tags[key] == 'x')",
    "args.items.all(i, i.sku.size() > 1) ? args.mode in ['fast'] : type(args.amount) == double",
    "args.order.split('-')[0] in lists.flagged || args.order in [] || args.amount > -1.5e3",
  ])("%s is fine", (when) => expect(compile(config(when)).warnings).toEqual([]));

  test("an optional field that is not tested for draws a warning", () => {
    expect(compile(config("args.note == 'x'")).warnings).toEqual([expect.stringMatching(/has\(args.note\)/)]);
  });

  test("over several tools, a field that only some have needs has()", () => {
    const tools = { pay: { input }, ping: { input: { properties: {} } } };
    const over = (when) =>
      faults({
        default: "deny",
        connectors: { app: { type: "caller", tools } },
        rules: [rule("r", "allow", { tools: ["app.*"], when })],
      });
    expect(over("args.amount > 1")).toEqual([expect.stringMatching(/on app.ping: args has no "amount"/)]);
    expect(over("has(args.amount) && args.amount > 1")).toEqual([]);
    expect(over("has(args.amont) && args.amont > 1")).toEqual([expect.stringMatching(/has no "amont"/)]);
  });
});
