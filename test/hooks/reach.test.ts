import { describe, expect, test } from "vitest";
import { open, policyOf, table } from "./classify.ts";

describe("a script given as a word", () => {
  table(open, "deny", `python3 -c "open('secrets/a')"\n node -e 'fs.readFileSync("vault/a")'`);
  table(open, "allow", `python3 -c "open('secrets-old/a')"\n echo "open('secrets/a')"`);
});

describe("`unresolved: default`", () => {
  const rule = "  - { name: no, tools: [dev.shell], command: [git push], then: deny, unresolved: default }";
  table(policyOf("{ review: me }", rule), "hold", "git $X\n $CMD");
  table(policyOf("{ review: me }", rule), "deny", "git push $X");
  table(policyOf("allow", rule), "unchecked", "git $X\n $CMD");
  test("goes only with a denial", () => {
    expect(() => policyOf("deny", rule.replace("deny", "allow"))).toThrow("`unresolved` goes only");
  });
});
