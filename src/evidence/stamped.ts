import { EvidenceError, readCheckpoint } from "./checkpoint.ts";
import { type TreeHead, verifyConsistency } from "./proofs.ts";

/** An earlier checkpoint, an RFC 3161 token for it in base64, and the proof that a later tree extends it. */
export interface Stamp {
  checkpoint: string;
  token: string;
  proof: string[];
}

export interface Stamped {
  /** So many entries existed by `time`. */
  size: number;
  time: string;
  /** Its certificate chains to an authority that was given. */
  trusted: boolean;
}

export async function checkStamp(stamp: Stamp, later: TreeHead, authorities: string | undefined): Promise<Stamped> {
  const earlier = readCheckpoint(stamp.checkpoint);
  if (!verifyConsistency(earlier, later, stamp.proof)) {
    throw new EvidenceError("The time-stamped checkpoint is not one of this log.");
  }
  const { openToken } = await import("./rfc3161.ts");
  const { time } = await openToken(Buffer.from(stamp.token, "base64"), stamp.checkpoint, authorities);
  return { size: earlier.size, time, trusted: authorities !== undefined };
}
