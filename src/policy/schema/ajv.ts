import type { ErrorObject, Options, ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { canonical } from "../../protocol/digest.ts";
import type { Json, JsonObject } from "../../protocol/json.ts";
import { Decimal } from "../decimal.ts";
import { compilePattern } from "./patterns.ts";

export type Ajv = Ajv2019 | Ajv2020;

/** The library's own `url` expression backtracks. */
export const FORMATS = {
  ...fullFormats,
  url: (text: string) => /^(https?|ftp):\/\/\S+$/i.test(text) && URL.canParse(text),
};

/** What a pattern that cannot be applied answers, and whether one was asked. In a declared schema it stops the load. */
const unknown = { matches: true, asked: false };

function guess(): boolean {
  unknown.asked = true;
  return unknown.matches;
}

/** A pattern that cannot be applied is left to the upstream that published it: under `not`, it must not match. */
export function errorsOf(accepts: ValidateFunction, value: Json): ErrorObject[] | undefined {
  Object.assign(unknown, { matches: true, asked: false });
  if (accepts(value)) return undefined;
  const errors = accepts.errors ?? [];
  unknown.matches = false;
  return unknown.asked && accepts(value) ? undefined : errors;
}

function regExp(source: string) {
  const pattern = compilePattern(source);
  // Ajv tells patterns apart by their string form.
  return { test: (text: string) => pattern?.test(text) ?? guess(), toString: () => source };
}

const OPTIONS: Options = {
  strict: false,
  logger: false,
  // Compiling a meta-schema would cost more than all the tools' schemas together.
  validateSchema: false,
  ownProperties: true,
  formats: FORMATS,
  // Tidying the code is a third of the time to compile, and V8 does it again.
  code: { regExp: Object.assign(regExp, { code: "re2js" }), optimize: false },
};

/** An instance holds on to all that it has compiled, so it is replaced after this many schemas. */
const SCHEMAS_PER_INSTANCE = 100;
const shared = new Map<boolean, { ajv: Ajv; uses: number }>();

/** A schema that names or refers to anything beyond itself gets an instance of its own, so as to affect no other. */
export function ajvFor(schema: JsonObject): Ajv {
  // 2019-09 reads the earlier drafts too. A schema that names none is 2020-12, unless it has their form of tuple.
  const dialect = typeof schema.$schema === "string" ? schema.$schema : undefined;
  const text = JSON.stringify(schema);
  const older = dialect ? /draft-0|2019-09/.test(dialect) : text.includes('"items":[');
  if (/"\$(?!schema"|defs"|comment"|ref":"#)/.test(text)) {
    // Adding the meta-schemas is most of an instance's cost, and only a reference to one needs them.
    return createAjv(older, /"\$\w*[rR]ef":"https?:\/\/json-schema\.org\//.test(text));
  }
  let instance = shared.get(older);
  if (!instance || instance.uses++ >= SCHEMAS_PER_INSTANCE) instance = { ajv: createAjv(older, false), uses: 1 };
  shared.set(older, instance);
  return instance.ajv;
}

function createAjv(older: boolean, meta: boolean): Ajv {
  const options = { ...OPTIONS, meta };
  const ajv = older ? new Ajv2019(options) : new Ajv2020(options);
  ajv.removeKeyword("id");
  // Ajv compares every pair of items.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    schemaType: "boolean",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: Json[]) => !unique || new Set(items.map(canonical)).size === items.length,
  });
  // Ajv divides doubles, and so finds that 19.99 is no multiple of 0.01.
  ajv.removeKeyword("multipleOf").addKeyword({
    keyword: "multipleOf",
    type: "number",
    schemaType: "number",
    errors: false,
    error: { message: ({ schema: step }) => `must be a multiple of ${step}` },
    validate: (step: number, value: number) => new Decimal(value).mod(step).isZero(),
  });
  return ajv;
}
