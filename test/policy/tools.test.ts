// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the configuration's own variable syntax
import { describe, expect, test } from "vitest";
import { MASK } from "../../src/protocol/api.ts";
import { callOf, compile, faults, rule, SAMPLE, SAMPLE_ENV, withTool } from "./support.ts";

const declared = (tool) => compile(withTool(tool)).tools.get("app.pay");
const text = { type: "string" };

describe("validation of a declared tool", () => {
  const card = { required: ["number"], properties: { kind: { const: "card" }, number: text } };
  const bank = { required: ["iban"], properties: { kind: { const: "bank" }, iban: text } };
  const nested = (name) => ({ properties: { to: { properties: { [name]: text } } } });
  const tree = { properties: { children: { type: "array", items: { $ref: "#" } } } };

  test.each([
    [{ properties: { n: { type: "number" } } }, { n: "5" }, "args.n must be number."],
    [{ properties: { note: text } }, { nots: "" }, `args.nots is not in the tool's schema. Did you mean "note"?`],
    [{ properties: { a: text }, additionalProperties: true }, { b: 1 }, undefined],
    [{ properties: { a: { type: "object" } } }, { a: { b: 1 } }, undefined],
    [{ properties: {} }, { a: 1 }, /^args.a is not/],
    [{ properties: {}, patternProperties: { "^x-": text } }, { "x-a": "" }, undefined],
    [{ additionalProperties: { properties: { a: text } } }, { k: { b: 1 } }, /^args.k.b is not/],
    [{ required: ["toString"] }, {}, "args.toString is required."],
    [{ allOf: [nested("a"), nested("b")] }, { to: { a: "", b: "" } }, undefined],
    [{ allOf: [nested("a"), nested("b")] }, { to: { c: "" } }, /^args.to.c is not/],
    [{ oneOf: [card, bank] }, { kind: "card", number: "1" }, undefined],
    [{ oneOf: [card, bank] }, { kind: "card", number: "1", iban: "x" }, /^args.iban is not/],
    [{ properties: { "a/b c": { anyOf: [card, { type: "null" }] } } }, { "a/b c": { number: "1" } }, undefined],
    [
      { properties: { a: text, b: text }, not: { required: ["a"], properties: { a: text } } },
      { a: "", b: "" },
      /must NOT/,
    ],
    [tree, { children: [{ children: [{ x: 1 }] }] }, /^args.children.0.children.0.x is not/],
    [{ properties: { t: { prefixItems: [card], items: bank } } }, { t: [{ number: "" }, { iban: "" }] }, undefined],
    [{ properties: { t: { items: [card, bank] } } }, { t: [{ number: "", iban: "" }] }, /^args.t.0.iban is not/],
    [{ properties: { n: { multipleOf: 0.01 } } }, { n: 19.99 }, undefined],
    [{ properties: { n: { multipleOf: 0.01 } } }, { n: 19.999 }, "args.n must be a multiple of 0.01."],
    [{ properties: { e: { format: "email" } } }, { e: "nobody" }, /must match format/],
    [{ properties: { a: { pattern: "^a$" }, b: { pattern: "^b$" } } }, { a: "a", b: "a" }, /^args.b must match/],
    [{ properties: { m: { enum: ["a", "b"] } } }, { m: "c" }, 'args.m must be one of ["a","b"].'],
    [
      { properties: { u: { uniqueItems: true } } },
      {
        u: [
          { a: 1, b: 2 },
          { b: 2, a: 1 },
        ],
      },
      /duplicate items/,
    ],
  ])("%j on %j", (input, args, expected) => {
    expect(declared({ input }).validate(args)).toEqual(
      expected instanceof RegExp ? expect.stringMatching(expected) : expected,
    );
  });

  test("nothing is filled in", () => {
    const args = {};
    expect(declared({ input: { properties: { a: { default: 1 } } } }).validate(args)).toBeUndefined();
    expect(args).toEqual({});
  });

  test("the keys inside a secret are not quoted", () => {
    const tool = declared({ input: { properties: { key: { properties: {} } } }, secrets: ["key"] });
    expect(tool.validate({ key: { hush: 1 } })).toBe("args.key does not fit the tool's schema.");
  });

  test("a megabyte of arguments is judged without backtracking or comparing pairs", () => {
    const { validate } = declared({ input: { properties: { u: { uniqueItems: true }, p: { pattern: "^(a+)+$" } } } });
    expect(validate({ u: Array.from({ length: 90_000 }, (_, n) => ({ n })) })).toBeUndefined();
    expect(validate({ p: `${"a".repeat(1_000_000)}!` })).toMatch(/must match pattern/);
  });
});

test("a title is one bounded line, with secrets masked and hidden characters shown", () => {
  const template = "Send {to.name} {cc} {key.id} {preview.rows} {gone}";
  const tools = { pay: { title: template, secrets: ["key"], preview: { path: "/dry-run" } } };
  const connectors = { app: { type: "http", url: "http://127.0.0.1:1", tools } };
  const { title } = compile({ default: "deny", connectors }).tools.get("app.pay");
  const args = { to: { name: "a\nb\u202E{key}" }, cc: ["x", "y"], key: { id: "hush" } };
  expect(title({ args, preview: { rows: 3 } })).toBe(`Send a b⟨U+202E⟩{key} x, y ${MASK} 3 (none)`);
  expect(declared({ title: "{a} {a} {a} {a} {a}" }).title({ args: { a: "x".repeat(1e6) } })).toHaveLength(300);
  expect(declared({}).title({ args })).toBe("app.pay");
});

describe("a declared tool's contract", () => {
  const tool = (source, env = {}) =>
    compile(source, { env: { ...SAMPLE_ENV.env, ...env } }).tools.get("billing.refund");
  const { contract } = tool(SAMPLE);

  test.each([
    ["9000", "9001"],
    ["/refunds", "/payouts"],
    ["Bearer", "Basic"],
    ["note: { type: string }", "note: {}"],
    ["secrets: [note]", "secrets: [note]\n        effect: read"],
    ["secrets: [note]", "secrets: [note]\n        idempotent: true"],
  ])("changes with %s", (from, to) => expect(tool(SAMPLE.replace(from, to)).contract).not.toBe(contract));

  test("follows a host that a variable names, and survives a new token or title", () => {
    const viaVariable = SAMPLE.replace("127.0.0.1", "${HOST}");
    expect(tool(viaVariable, { HOST: "a" }).contract).not.toBe(tool(viaVariable, { HOST: "b" }).contract);
    expect(tool(SAMPLE.replace("Refund {", "Repay {"), { BILLING_TOKEN: "new" }).contract).toBe(contract);
  });

  test("idempotency has a default header and lifetime", () => {
    const key = (value) => tool(SAMPLE.replace("path: /refunds", `idempotent: ${value}`)).idempotency;
    expect(key("true")).toEqual({ header: "Idempotency-Key", lifetimeMs: 86_400_000 });
    expect(key("{ header: X-Key, lifetime: 1h }")).toEqual({ header: "X-Key", lifetimeMs: 3_600_000 });
    expect(key("false")).toBeUndefined();
  });
});

describe("discovered tools", () => {
  const read = { name: "read", inputSchema: { type: "object", properties: { path: text } } };
  const write = { ...read, name: "write", annotations: { readOnlyHint: true } };
  const config = (effect, tools = ["files.*"]) => ({
    default: "deny",
    connectors: {
      files: {
        type: "mcp",
        command: ["serve"],
        tools: { read: { effect: "read", generic: false, secrets: ["path"] } },
      },
    },
    reviews: { r: { pattern: "confirm" } },
    rules: [rule("all", effect, { tools })],
  });
  const pins = { files: [read, write] };
  const policy = compile(config("allow"), { pins });
  const changed = { ...read, inputSchema: { type: "object" } };

  test("they are generic and irreversible until told, whatever they say of themselves", () => {
    expect(policy.tools.get("files.read")).toMatchObject({ effect: "read", generic: false, pinned: true });
    expect(policy.tools.get("files.write")).toMatchObject({ effect: "irreversible", generic: true, listing: write });
  });

  test("the same contract gives the pinned tool, and a changed one loses its reassuring traits", () => {
    expect(policy.discovered("files", { ...read, description: "New words." })).toBe(policy.tools.get("files.read"));
    const tool = policy.discovered("files", changed);
    expect(tool).toMatchObject({ pinned: false, effect: "irreversible", generic: true, secrets: ["path"] });
    expect(tool.contract).not.toBe(policy.tools.get("files.read").contract);
    expect(policy.discovered("files", changed)).toBe(tool);
    expect(compile(config("allow"), { pins: { files: [changed] } }).tools.get("files.read").contract).toBe(
      tool.contract,
    );
  });

  test.each([
    ["allow", "deny"],
    [{ notify: "ops" }, "deny"],
    [{ delay: "1s", role: "ops" }, "deny"],
    [{ review: "r" }, "proceed"],
  ])("an unpinned tool under %j", (effect, kind) => {
    const under = compile(config(effect), { pins });
    for (const listing of [changed, { ...read, name: "new/one\n" }]) {
      const tool = under.discovered("files", listing);
      const verdict = under.classify(callOf(under, tool, {}));
      expect(verdict).toMatchObject({ kind, rules: ["all"] });
      expect(under.alwaysDenies(tool)).toBe(kind === "deny");
      if (kind === "deny") expect(verdict.reason).toContain("policy apply");
    }
  });

  test("a missing tool is an error, or a warning until the connector is reached", () => {
    expect(faults(config("allow", ["files.raed"]), { pins })).toEqual([
      expect.stringMatching(/Did you mean "files.read"/),
    ]);
    expect(faults(config("allow"), { pins: { files: [write] } })).toEqual([
      expect.stringMatching(/has no tool "read"/),
    ]);
    expect(compile(config("allow", ["files.raed"])).warnings.join()).toMatch(/"files.raed" cannot be checked/);
    expect(faults(config("allow", ["fils.read"]))).toEqual([expect.stringMatching(/No tool matches/)]);
  });

  const $id = "https://example.com/shared";
  const $schema = "http://json-schema.org/draft-07/schema#";
  const schemas = [
    [{ $id, $schema, properties: { a: { items: [text] } } }, { a: ["x", 1], more: 1 }, { a: [1] }],
    [
      { $id, $schema: "https://json-schema.org/draft/2020-12/schema", properties: { a: { prefixItems: [text] } } },
      { a: ["x"] },
      { a: [1] },
    ],
    [{ properties: { a: { $ref: "#" }, b: text }, "x-vendor": 1 }, { a: { a: { b: "" } } }, { a: { a: { b: 1 } } }],
    [{ properties: { a: { type: "string", pattern: "^(?!\\.)\\w+$", format: "ours" } } }, { a: "x" }, { a: 1 }],
    [{ properties: { a: { pattern: "^(?!\\.)[\\w\\-.]+$" } } }, { a: "x.y" }, { a: ".env" }],
    [{ properties: { a: { not: { pattern: "a(?=a)" } } } }, { a: "ab" }, { a: "aa" }],
    ...[
      { type: "strng" },
      { $ref: "#/gone" },
      { $ref: "#" },
      { $async: true },
      { properties: 5, anyOf: null },
      null,
    ].map((broken) => [broken, undefined, {}]),
  ];

  test.each(schemas.map((row, n) => [n, ...row]))("schema %i: %j", (n, inputSchema, good, bad) => {
    const listings = schemas.map(([schema], index) => ({ name: `t${index}`, inputSchema: schema }));
    const tool = compile(config("allow"), { pins: { files: [read, ...listings] } }).tools.get(`files.t${n}`);
    expect(tool.input).toEqual(inputSchema);
    if (good) expect(tool.validate(good)).toBeUndefined();
    expect(tool.validate(bad)).toMatch(good ? /^args/ : /schema/);
  });
});
