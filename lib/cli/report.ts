/** What commands tell the user on standard error. */

import { escapeControls } from "../escape.ts";
import { messageOf } from "../transport/log.ts";
import { codeName, RequestCode, RequestError } from "../wire/mod.ts";

/** Prints one line, whatever `text` holds. */
export function say(text: string): void {
  console.error("%s", `sluice: ${escapeControls(text)}`);
}

/** A wire code by its name in `table`, with the reason that came with it. */
export function coded(table: Readonly<Record<string, number>>, code: number, reason: string): string {
  return codeName(table, code) + (reason ? ` (${reason})` : "");
}

/** Why a command failed, without a stack trace. */
export function describe(error: unknown): string {
  return error instanceof RequestError
    ? `the relay refused the request: ${coded(RequestCode, error.code, error.message)}`
    : messageOf(error);
}
