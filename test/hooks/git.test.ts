import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { base, callOf, compile, home, word } from "./classify.ts";

const preset = compile(readFileSync("presets/coding-agent.yaml", "utf8"));

function repository(name: string, script: string) {
  const folder = join(base, name);
  const run = (line: string, cwd = folder) =>
    spawnSync("bash", ["-ec", line], { cwd, env: { PATH: process.env.PATH, HOME: home }, encoding: "utf8" });
  const setUp = `git init -qb main ${name}; cd ${name}; git config user.name A; git config user.email a@example.com
    save() { git add -A; git commit -qm "$1"; git tag "$1"; }; mkdir src; echo a > src/a.ts; save start; ${script}`;
  expect(run(setUp, base)).toMatchObject({ status: 0 });
  const verdict = async (command: string) => word(preset.classify(await callOf(preset, "Bash", { command }, folder)));
  return { folder, run, verdict };
}

const LINES = `git log|git log -p|git log -p -1|git log -p -n 3|git log --patch src|git log -p -- src|git log --stat
  git log --oneline -U1 start..HEAD|git log -p start|git show|git show added|git show start|git show --stat added
  git show added -- src|git show HEAD:src/a.ts|git show start..HEAD|git -C src show added|cd src && git log -p
  git diff|git diff HEAD|git diff start|git diff added|git diff --cached|git diff --staged start|git diff start added
  git diff start..added|git diff start...HEAD|git diff --name-only start added|git diff src/a.ts|git -C src diff
  git diff start added -- src|git -C src diff start added|git -C src diff --cached|git status|git status -vv`.split(
  /\s*[|\n]\s*/,
);
const ADD = "echo KEY=sk_live_1 > .env; save added";
const LATER = "echo b >> src/a.ts; save later; echo c >> src/a.ts";

test.each([
  ["never committed", `echo .env > .gitignore; ${ADD}; ${LATER}`],
  ["removed since", `${ADD}; git rm -q .env; save removed; ${LATER}`],
  ["committed", `${ADD}; ${LATER}`],
  ["edited", `${ADD}; ${LATER}; echo KEY=sk_live_2 > .env`],
  ["staged", `${ADD}; ${LATER}; echo KEY=sk_live_2 > .env; git add .env`],
])("with a .env that is %s, git is held exactly when it would print it", async (name, script) => {
  const { run, verdict } = repository(name.replace(" ", "-"), script);
  for (const line of LINES) {
    const { status, stdout } = run(line);
    expect([line, status, await verdict(line)]).toEqual([line, 0, stdout.includes("sk_live") ? "hold" : "allow"]);
  }
});

test("a command whose words do not tell what it prints is held only if the repository ever held a guarded file", async () => {
  const [clean, stashed] = [repository("clean", ""), repository("stashed", "echo K=1 > .env; git stash -qu")];
  for (const line of ["git log -p --all", "git show $X", "git log -p $X", "git stash show -pu", "git show unborn"]) {
    expect([line, await clean.verdict(line), await stashed.verdict(line)]).toEqual([line, "allow", "hold"]);
  }
  for (const line of ["git stash -u", "git log -p --all -- src"]) expect(await stashed.verdict(line)).toBe("allow");
});

test("the hook starts no program that a repository's settings name", async () => {
  const { folder, run, verdict } = repository(
    "settings",
    `${ADD}; ${LATER}; echo '* filter=x diff=x' > .git/info/attributes; echo KEY=sk_live_2 > .env
    for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do git config $key "touch $PWD/ran; true"; done`,
  );
  for (const line of [...LINES, "git log -p --all"]) await verdict(line);
  expect(existsSync(join(folder, "ran"))).toBe(false);
  run("git diff");
  expect(existsSync(join(folder, "ran"))).toBe(true);
});
