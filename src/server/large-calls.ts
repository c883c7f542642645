import { Transform } from "node:stream";
import type { FastifyReply, FastifyRequest, preParsingHookHandler } from "fastify";
import { LARGE_CALL_BYTES, MAX_BODY_BYTES } from "../protocol/json.ts";
import type { Turns } from "./turns.ts";

/** Large bodies take turns, and meanwhile the rest of each waits in its socket. */
export function largeBodiesInTurn(turns: Turns): preParsingHookHandler {
  return ({ headers, credential }, reply, payload, done) => {
    const most = headers["transfer-encoding"] ? MAX_BODY_BYTES : Number(headers["content-length"] ?? 0);
    // Past the limit, it is refused unread.
    if (most <= LARGE_CALL_BYTES || most > MAX_BODY_BYTES) return done();
    let read = 0;
    const paced = new Transform({
      transform(chunk: Buffer, _encoding, pass) {
        const wasSmall = read <= LARGE_CALL_BYTES;
        read += chunk.length;
        if (!wasSmall || read <= LARGE_CALL_BYTES) return pass(null, chunk);
        reply.raw.once(
          "close",
          turns.take(credential, most, () => pass(null, chunk)),
        );
      },
    });
    done(null, payload.on("error", (error) => paced.destroy(error)).pipe(paced));
  };
}

/** For a small request that opens a stored call of this size. Never resolves if the caller leaves first. */
export function turnFor(turns: Turns, request: FastifyRequest, reply: FastifyReply, bytes: number) {
  if (bytes <= LARGE_CALL_BYTES) return undefined;
  return new Promise<void>((begin) => reply.raw.once("close", turns.take(request.credential, bytes, begin)));
}
