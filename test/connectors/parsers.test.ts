import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { linesOf } from "../../src/cli/bridge/lines.ts";
import { StdioWire } from "../../src/connectors/mcp/stdio.ts";
import { readStatement } from "../../src/connectors/postgres/statement.ts";
import { membersOf, oneLine, withMembers } from "../../src/connectors/results.ts";
import { decodeHeader, encodeHeader } from "../../src/protocol/mcp.ts";

const awkward = fc.string({
  unit: fc.constantFrom(...'a {}[]:,"\\\n\r\té😀\u2028\u2029', "//", "/*", "=?base64?", "?="),
});
const object = fc.dictionary(awkward, fc.oneof(awkward, fc.jsonValue({ maxDepth: 3 })));
const plain = (value) => JSON.parse(JSON.stringify(value));

test("an object's members are cut out and replaced as JSON.parse reads them, however it is laid out", () => {
  const property = fc.property(object, fc.constantFrom("", " ", "\t", "\r\n "), awkward, (value, indent, key) => {
    const text = oneLine(JSON.stringify(value, null, indent));
    expect(text).not.toMatch(/[\r\n]/);
    const members = [...membersOf(text)].map(([name, member]) => [name, JSON.parse(member)]);
    expect(members).toEqual(Object.entries(plain(value)));
    expect(JSON.parse(withMembers(text, { [key]: "1" }))).toEqual({ ...plain(value), [key]: 1 });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("any text fits in an MCP header, and comes back", () => {
  const property = fc.property(awkward, (text) => {
    expect(decodeHeader(new Headers({ a: encodeHeader(text) }).get("a"))).toBe(text);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test("the bridge ends a message only at a line feed, wherever its input is cut", async () => {
  const property = fc.asyncProperty(
    fc.array(object),
    fc.constantFrom("\n", "\r\n"),
    fc.integer({ min: 1, max: 40 }),
    async (messages, end, size) => {
      const bytes = Buffer.from(messages.map((message) => JSON.stringify(message)).join(end));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      const lines = await Readable.from(linesOf(Readable.from(chunks, { objectMode: false }))).toArray();
      expect(lines.map((line) => JSON.parse(line))).toEqual(plain(messages));
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 50 });
});

test("messages come back whole through a stdio server, also across the pipe's pieces", async () => {
  const padded = fc.record({ object, padding: fc.nat(30_000).map((count) => "é😀".repeat(count)) });
  const [messages, heard] = [fc.sample(padded, { seed: 4, numRuns: 40 }), []];
  const wire = new StdioWire({ command: ["cat"], env: {} }, { message: (text) => heard.push(JSON.parse(text)) });
  await wire.start();
  await Promise.all(messages.map((message) => wire.send(message)));
  await wire.close();
  expect(heard).toEqual(plain(messages));
});

test("what a statement may not do is refused wherever it stands, and is harmless in a string or a comment", async () => {
  const forbidden = fc.constantFrom(
    "pg_sleep(1)",
    'PG_CATALOG."pg_sleep"(1)',
    "public.lower(a)",
    "a::regclass",
    "a operator(public.+) 1",
    "(select 1 from t for update)",
    "(with d as (delete from t returning 1) select 1)",
    "xmlelement(name a)",
    "1); delete from t where (1",
  );
  const frame = fc.constantFrom(
    ...`lower(@)|coalesce(1, @)|case when a then @ end|(select @)|(select 1 from t order by @)|array[@]|(a)[@]|(@)::text|a in (@)
    |count(*) filter (where @)|sum(1) over (partition by @)|(select 1 from unnest(@))|(select 1 from t join u on @)
    |(with c as (select @) select 1)|(select 1 union select @)|(select 1 limit @)|a between 1 and @`.split(/\s*\|/),
  );
  const statement = fc.constantFrom(
    "select (@) from t",
    "update t set a = (@)",
    "delete from t returning (@)",
    "insert into t values (1) on conflict (a) do update set a = (@)",
  );
  const hide = fc.constantFrom("'@é'", "$x$@$x$", "1 /* @; */", "1 -- @\n", "E'\\'@'");
  const property = fc.asyncProperty(
    statement,
    fc.array(frame, { maxLength: 3 }),
    forbidden,
    hide,
    async (outer, frames, bad, hidden) => {
      const sql = (inner: string) =>
        [outer, ...frames, inner].reduce((text, next) => text.replace("@", () => `(${next})`));
      const read = (text: string) => readStatement(text, !outer.startsWith("select"), []);
      await expect(read(sql(bad))).rejects.toThrow();
      const harmless = sql(hidden.replace("@", () => bad));
      expect((await read(`/* é */ ${harmless}; -- end`)).text).toMatch(
        new RegExp(`^(/\\* é \\*/ )?${harmless.replace(/\W/g, "\\$&")}$`),
      );
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
