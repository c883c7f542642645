import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import {
  applyEdits,
  type JSONPath,
  type JSONVisitor,
  modify,
  type ParseError,
  parse,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import { type Host, objectOf } from "../../client/hooks/hosts.ts";
import type { Json, JsonObject } from "../../protocol/json.ts";
import { shellQuote } from "../setup/files.ts";

/** How long the host must let the hook run, beyond its wait. */
const MARGIN_SECONDS = 60;
const REPORT_SECONDS = 30;

interface Layout {
  folder: string;
  /** Names another place for the user's `folder`. */
  variable?: string;
  userFile: string;
  projectFile: string;
  before: string;
  /** Events whose failure must not stop anything. */
  others: string[];
  failClosed: JsonObject;
}

const LAYOUTS: Record<Host, Layout> = {
  "claude-code": {
    folder: ".claude",
    variable: "CLAUDE_CONFIG_DIR",
    userFile: "settings.json",
    projectFile: "settings.local.json",
    before: "PreToolUse",
    others: ["PermissionRequest", "PostToolUse", "PostToolUseFailure"],
    failClosed: { onFailure: "block" },
  },
  codex: {
    folder: ".codex",
    variable: "CODEX_HOME",
    userFile: "hooks.json",
    projectFile: "hooks.json",
    before: "PreToolUse",
    others: ["PermissionRequest", "PostToolUse"],
    failClosed: { onFailure: "block" },
  },
  gemini: {
    folder: ".gemini",
    userFile: "settings.json",
    projectFile: "settings.json",
    before: "BeforeTool",
    others: ["AfterTool"],
    failClosed: {},
  },
  cursor: {
    folder: ".cursor",
    userFile: "hooks.json",
    projectFile: "hooks.json",
    before: "preToolUse",
    others: ["postToolUse", "postToolUseFailure"],
    failClosed: { failClosed: true },
  },
};

export const beforeEvent = (host: Host): string => LAYOUTS[host].before;

export function settingsFile(host: Host, inProject: boolean): string {
  const { folder, variable, userFile, projectFile } = LAYOUTS[host];
  if (inProject) return resolve(folder, projectFile);
  const home = (host === "gemini" && process.env.GEMINI_CLI_HOME) || homedir();
  return resolve((variable && process.env[variable]) || join(home, folder), userFile);
}

/** Should Node or the package ever go missing, status 2 still blocks the call in every host. */
export const guardLine = (command: readonly string[]): string => `${command.map(shellQuote).join(" ")} || exit 2`;

/** A host's settings file. Changes are made to its text, so that its comments, order and layout stay. */
export class Settings {
  text: string;
  readonly #host: Host;
  readonly #file: string;

  constructor(host: Host, file: string) {
    this.#host = host;
    this.#file = file;
    const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
    if (!isUtf8(bytes)) throw new Error(`${file} is not UTF-8. Save it as that, and try again. Nothing was changed.`);
    const text = new TextDecoder().decode(bytes);
    this.text = text.trim() === "" ? "{}\n" : text;
    this.#hooks();
    this.#refuseRepeats();
  }

  /** Whether the file tells the host to run no hooks at all. */
  get disablesHooks(): boolean {
    const settings = this.#parse();
    return settings.disableAllHooks === true || objectOf(settings.hooksConfig)?.enabled === false;
  }

  add(command: readonly string[], waitSeconds: number): void {
    const host = this.#host;
    const { before, others, failClosed } = LAYOUTS[host];
    const timeout = (seconds: number) => Math.ceil(seconds) * (host === "gemini" ? 1000 : 1);
    if (host === "cursor" && this.#parse().version === undefined) this.#set(["version"], 1);
    this.#put(before, { command: guardLine(command), timeout: timeout(waitSeconds + MARGIN_SECONDS), ...failClosed });
    for (const event of others)
      this.#put(event, { command: command.map(shellQuote).join(" "), timeout: timeout(REPORT_SECONDS) });
  }

  /** Returns whether there was anything to remove. */
  remove(): boolean {
    const before = this.text;
    for (const event of Object.keys(this.#hooks())) {
      const paths = this.#ours(event);
      for (const path of paths.toReversed()) this.#set(path, undefined);
      if (paths.length > 0 && this.#hooks()[event]?.length === 0) this.#set(["hooks", event], undefined);
    }
    const changed = this.text !== before;
    if (changed && this.#host !== "cursor" && Object.keys(this.#hooks()).length === 0) this.#set(["hooks"], undefined);
    return changed;
  }

  /** An earlier entry is replaced where it stands: Codex ties its trust in each hook to the hook's position. */
  #put(event: string, handler: JsonObject): void {
    const typed = { type: "command", ...handler };
    const entry = this.#host === "cursor" ? handler : { matcher: "*", hooks: [typed] };
    for (const path of this.#ours(event).toReversed()) {
      if (path.length > 3 || this.#ours(event).length > 1) this.#set(path, undefined);
    }
    this.#set(this.#ours(event)[0] ?? ["hooks", event, -1], entry);
  }

  /** The paths of this hook's entries, or of its handlers within entries that it shares. */
  #ours(event: string): JSONPath[] {
    const mark = new RegExp(`(countersign|/cli/main\\.cjs)['"]? hook ${this.#host}\\b`);
    const isOurs = (handler: Json) => mark.test(String(objectOf(handler)?.command));
    return (this.#hooks()[event] ?? []).flatMap((entry, index) => {
      const inner = objectOf(entry)?.hooks;
      const handlers = Array.isArray(inner) ? inner : [entry];
      if (handlers.length > 0 && handlers.every(isOurs)) return [["hooks", event, index]];
      return handlers.flatMap((handler, at) => (isOurs(handler) ? [["hooks", event, index, "hooks", at]] : []));
    });
  }

  #set(path: JSONPath, value: Json | undefined): void {
    const indent = /^[ \t]+(?=")/m.exec(this.text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
    this.text = applyEdits(this.text, modify(this.text, path, value, { formattingOptions }));
  }

  /** A host reads the last of two equal keys, and an edit would go to the first. */
  #refuseRepeats(): void {
    const seen = new Set<string>();
    const onObjectProperty: JSONVisitor["onObjectProperty"] = (key, _offset, _length, line, _column, parents) => {
      const path = [...parents(), key];
      if (path[0] === "hooks" && seen.has(path.join())) {
        throw new Error(`${this.#file}:${line + 1} has "${key}" twice. Merge the two. Nothing was changed.`);
      }
      seen.add(path.join());
    };
    visit(this.text, { onObjectProperty }, { allowTrailingComma: true });
  }

  #parse(): JsonObject {
    const errors: ParseError[] = [];
    const settings = objectOf(parse(this.text, errors, { allowTrailingComma: true }));
    const [error] = errors;
    if (!error && settings) return settings;
    const line = this.text.slice(0, error?.offset ?? 0).split("\n").length;
    const fault = error ? printParseErrorCode(error.error) : "not an object";
    throw new Error(`${this.#file}:${line} is not valid settings JSON (${fault}). Nothing was changed.`);
  }

  #hooks(): Record<string, Json[] | undefined> {
    const { hooks = {} } = this.#parse();
    const events = objectOf(hooks);
    const { before, others } = LAYOUTS[this.#host];
    if (!events || [before, ...others].some((event) => event in events && !Array.isArray(events[event]))) {
      throw new Error(`In ${this.#file}, "hooks" must map each event to a list. Nothing was changed.`);
    }
    return Object.fromEntries(
      Object.entries(events).map(([event, list]) => [event, Array.isArray(list) ? list : undefined]),
    );
  }
}
