/** What a session knows of JWTs without verifying one. */

import { RequestCode, RequestError } from "../wire/mod.ts";

/** The reason for refusing a token that has expired. */
export const EXPIRED: RequestError = new RequestError(
  RequestCode.EXPIRED_AUTH_TOKEN,
  "the token has expired",
);

/** Whether the text has the form of a JWT. jose skips blanks in a signature, so one token could pass for many. */
export function isCompact(text: string): boolean {
  return /^[\w-]+\.[\w-]+\.[\w-]*={0,2}$/.test(text);
}
