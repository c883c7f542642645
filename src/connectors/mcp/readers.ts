import { unescape as percentDecode } from "node:querystring";
import type { DiscoveredTool } from "../../policy/types.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { GET_PROMPT, READ_RESOURCE } from "../../protocol/mcp.ts";

/** By the capability that a server needs for each. */
const READERS: Record<string, DiscoveredTool> = {
  resources: {
    name: READ_RESOURCE,
    description: "Reads one of the server's resources.",
    inputSchema: {
      type: "object",
      properties: { uri: { type: "string" } },
      required: ["uri"],
      additionalProperties: false,
    },
  },
  prompts: {
    name: GET_PROMPT,
    description: "Gets one of the server's prompts.",
    inputSchema: {
      type: "object",
      properties: { name: { type: "string" }, arguments: { type: "object" } },
      required: ["name"],
      additionalProperties: false,
    },
  },
};

/** Listed with a server's tools, so that what is read from it is pinned, judged and logged like any call. */
export function readersFor(capabilities: JsonObject): DiscoveredTool[] {
  return Object.entries(READERS).flatMap(([capability, tool]) => (capabilities[capability] ? tool : []));
}

/** Of a letter, a digit, `-`, `.` or `_`, which no encoder escapes. */
const NEEDLESS_ESCAPE = /%(2[de]|3\d|[46][1-9a-f]|[57][\da]|5f)/i;
/** Past a `?` too, since an escaped one is part of a name. A file system also reads `a//b` as `a/b`. */
const DETOUR = /[/\\]\.\.?([/\\?#]|$)|^file:\/\/.*[/\\]{2}/s;

/** Rules judge the URI as written, and servers read `FILE:///a/../b` as `file:///b`. The two must not differ. */
export function isNormalUri(uri: string): boolean {
  const written = percentDecode(uri);
  if (NEEDLESS_ESCAPE.test(uri) || DETOUR.test(written)) return false;
  if (!URL.canParse(uri)) return true;
  const parsed = percentDecode(new URL(uri).href);
  return parsed === written || parsed === `${written}/`;
}
