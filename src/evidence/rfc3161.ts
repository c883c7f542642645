import { hash, randomBytes, X509Certificate } from "node:crypto";
import { Integer } from "asn1js";
import * as pki from "pkijs";
import { EvidenceError } from "./checkpoint.ts";

const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";

const bytesOf = (text: string) => new TextEncoder().encode(text);

/** A request to stamp the SHA-256 of `text`, and what takes the token from the authority's reply. */
export async function stampRequest(text: string) {
  const nonce = Integer.fromBigInt(randomBytes(8).readBigUInt64BE());
  const messageImprint = await pki.MessageImprint.create("SHA-256", bytesOf(text));
  const request = new pki.TimeStampReq({ version: 1, messageImprint, nonce, certReq: true });
  return {
    body: Buffer.from(request.toSchema().toBER()),
    async tokenIn(reply: Uint8Array): Promise<Buffer> {
      const { status, timeStampToken } = pki.TimeStampResp.fromBER(new Uint8Array(reply));
      if (!timeStampToken) throw new Error(`It refused, with status ${status.status}.`);
      const token = Buffer.from(timeStampToken.toSchema().toBER());
      if ((await openToken(token, text)).nonce !== nonce.toBigInt()) throw new Error("It answered another request.");
      return token;
    },
  };
}

/** Checks that a token is for `text` and is signed for time-stamping, by one of the authorities if any are given. */
export async function openToken(token: Uint8Array, text: string, authorities?: string) {
  const trustedCerts = authorities === undefined ? undefined : certificatesIn(authorities);
  try {
    const signed = new pki.SignedData({ schema: pki.ContentInfo.fromBER(new Uint8Array(token)).content });
    const { eContentType, eContent } = signed.encapContentInfo;
    if (eContentType !== pki.id_eContentType_TSTInfo || !eContent) throw new Error("It is not an RFC 3161 token.");
    const info = pki.TSTInfo.fromBER(eContent.getValue());
    const imprint = Buffer.from(info.messageImprint.hashedMessage.getValue()).toString("hex");
    if (imprint !== hash("sha256", text)) throw new Error("It is for another checkpoint.");
    // The chain is checked as of the token's own time, so a stamp outlives its certificate.
    const { signatureVerified, signerCertificate } = await signed.verify({
      signer: 0,
      data: bytesOf(text).buffer,
      checkChain: trustedCerts !== undefined,
      trustedCerts,
      extendedMode: true,
    });
    if (!signatureVerified) throw new Error("Its signature does not match.");
    const usage = signerCertificate?.extensions?.find(({ extnID }) => extnID === pki.id_ExtKeyUsage)?.parsedValue;
    if (!usage?.keyPurposes.includes(TIME_STAMPING)) throw new Error("Its certificate is not for time-stamping.");
    return { time: info.genTime.toISOString(), nonce: info.nonce?.toBigInt() };
  } catch (cause) {
    throw new EvidenceError(`The time stamp is not valid. ${(cause as Error).message}`, { cause });
  }
}

export function certificatesIn(pem: string): pki.Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!blocks) throw new EvidenceError("The authority's file holds no certificate in PEM form.");
  try {
    return blocks.map((block) => pki.Certificate.fromBER(new Uint8Array(new X509Certificate(block).raw)));
  } catch (cause) {
    throw new EvidenceError("A certificate in the authority's file is damaged.", { cause });
  }
}
