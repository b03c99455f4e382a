/** One POST to the operator's service, signed as Standard Webhooks says (standardwebhooks.com). */

import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import { messageOf } from "../../transport/log.ts";
import { VERSION } from "../../version.ts";

/** A body, and an ID that is the same in each attempt to deliver it. */
export interface WebhookMessage {
  readonly id: string;
  readonly body: string;
}

/** Why a message was not accepted. */
export interface WebhookFailure {
  readonly cause: string;
  /** Absent if there was no answer. */
  readonly status?: number;
  /** The milliseconds for which the service has asked to be left alone. */
  readonly retryAfter?: number;
}

/** The URL that events are posted to. */
export class Webhook {
  /** Without one, messages are not signed. */
  secret?: string;
  readonly #url: string;

  constructor(url: string, secret?: string) {
    this.#url = url;
    this.secret = secret;
  }

  /** Resolves with nothing if the service answers 2xx. It never rejects. */
  async send({ id, body }: WebhookMessage, signal: AbortSignal): Promise<WebhookFailure | undefined> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": "application/json",
      "user-agent": `sluice/${VERSION}`,
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      ...this.secret && { "webhook-signature": sign(`${id}.${timestamp}.${body}`, this.secret) },
    };
    try {
      // Following a redirect would turn the POST into a GET, whose 200 would pass for acceptance.
      const response = await fetch(this.#url, { method: "POST", headers, body, signal, redirect: "manual" });
      // The status says all, and the body could be endless.
      response.body?.cancel().catch(() => {});
      if (response.ok) return undefined;
      const { status } = response;
      const retryAfter = 1000 * Number(response.headers.get("retry-after")) || undefined;
      return { cause: `it answered ${status}`, status, retryAfter };
    } catch (error) {
      // Deno's message repeats the URL, whose path or query may be a secret.
      return { cause: messageOf(Object(error).cause ?? error).replace(/^.*https?:\/\/\S+ ?/s, "") };
    }
  }
}

/** A secret in the standard's own form holds its key in base64. Any other is the key as it stands. */
function sign(content: string, secret: string): string {
  const [, encoded] = /^whsec_([A-Za-z\d+/]+=*)$/.exec(secret) ?? [];
  const key = encoded ? Buffer.from(encoded, "base64") : secret;
  return `v1,${createHmac("sha256", key).update(content).digest("base64")}`;
}
