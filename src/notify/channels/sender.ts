import type { Item } from "../wording.ts";

/** Standard Webhooks recommends 15 to 30 s. */
export const SEND_TIMEOUT_MS = 15_000;

export interface Message {
  /** An address for email, and otherwise empty. */
  recipient: string;
  items: Item[];
  now: number;
  publicUrl: string;
}

export interface Failure {
  /** Made of codes alone: what a service says may quote a credential or an address. */
  error: string;
  /**
   * `channel`: try again, and meanwhile hold the others back. `message`: try this one again.
   * `permanent`: only an operator tries it again. `gone`: the endpoint wants nothing more.
   */
  kind: "channel" | "message" | "permanent" | "gone";
  retryAfterMs?: number;
}

export interface Sender {
  /** Resolves to nothing once the service has accepted the message. */
  send(message: Message): Promise<Failure | undefined>;
  /** Tries the credentials, where the service has a way that sends nothing. */
  verify?(): Promise<Failure | undefined>;
  close?(): Promise<void>;
}
