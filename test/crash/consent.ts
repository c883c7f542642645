import { createHash, randomUUID } from "node:crypto";
import { cookiesOf, form, signInAt } from "../oauth/support.ts";
import { clientOf } from "../support/gate.ts";
import { PUBLIC_URL, REDIRECT } from "./config.ts";

const VERIFIER = "v".repeat(43);

/**
 * Takes an application through consent and one refresh, on one node. A code and a refresh token work once, so nothing
 * here can be repeated: it throws if the node goes.
 */
export async function consent(node, user, tool) {
  const person = user.at(node);
  const application = { client_id: "desk", redirect_uri: REDIRECT };
  const query = new URLSearchParams({
    ...application,
    response_type: "code",
    code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
    code_challenge_method: "S256",
    resource: `${PUBLIC_URL}/v1`,
  });
  const asked = await fetch(`${node.url}/oauth/authorize?${query}`, { redirect: "manual" });
  const page = new URL(asked.headers.get("location"), node.url).pathname;
  const headers = { cookie: [`countersign=${user.token}`, ...cookiesOf(asked)].join("; ") };
  const { digest, durations } = (await person.get(`${page}/offer`, { headers })).body;
  const choice = { digest, tools: [tool], durationMs: durations.at(-1).ms };
  const accepted = await person.post(`${page}/acceptance`, choice, { headers });
  const code = new URL(accepted.body.url).searchParams.get("code");

  async function tokens(fields) {
    const { status, body } = await form(node, "/oauth/token", { ...application, ...fields });
    if (status !== 200) throw new Error(`The token endpoint answered ${status}.`);
    return body;
  }
  const { refresh_token } = await tokens({ grant_type: "authorization_code", code, code_verifier: VERIFIER });
  const { access_token } = await tokens({ grant_type: "refresh_token", refresh_token });
  return {
    application: clientOf(undefined, { authorization: `Bearer ${access_token}` }),
    grant: (await person.get("/v1/access")).body.grants[0].id,
  };
}

/** Connects a new account at the upstream, on one node. It too throws if the node goes. */
export async function connect(node, user, upstream) {
  upstream.account = randomUUID();
  const started = await user.at(node).post("/v1/connections", { connector: "notes" });
  const callBack = await signInAt(upstream, started, node);
  await callBack();
}
