/** The codes that each draft defines. Sluice works with those of all drafts, and a peer is sent only its own. */

import { CLOSE_CODES, DoneCode, RequestCode } from "../errors.ts";

/** The codes of one kind that a draft defines. */
export class CodeSet<Name extends string = string> {
  readonly #table: Readonly<Record<Name | "INTERNAL_ERROR", number>>;
  readonly #onWire = new Map<number, number>();

  /** @param lacking The names in `table` that the draft lacks, each with the nearest code that the draft has. */
  constructor(
    table: Readonly<Record<Name | "INTERNAL_ERROR", number>>,
    lacking: NoInfer<Partial<Record<Name, Name>>> = {},
  ) {
    this.#table = table;
    for (const name of Object.keys(table) as Name[]) {
      this.#onWire.set(table[name], table[lacking[name] ?? name]);
    }
  }

  /** The code to send in place of `code`. A code that no draft defines means INTERNAL_ERROR (section 13). */
  fit(code: number): number {
    return this.#onWire.get(code) ?? this.#table.INTERNAL_ERROR;
  }
}

/** A draft's codes for closing a session, REQUEST_ERROR and PUBLISH_DONE. Every draft has the reset codes in use. */
export type Codes = Readonly<Record<"close" | "request" | "done", Pick<CodeSet, "fit">>>;

const REQUEST_BEFORE_23 = { UNAVAILABLE: "EXCESSIVE_LOAD" } as const;
const REQUEST_AFTER_18 = { DUPLICATE_SUBSCRIPTION: "INTERNAL_ERROR" } as const;
const REQUEST_AFTER_19 = { ...REQUEST_AFTER_18, INVALID_JOINING_REQUEST_ID: "INTERNAL_ERROR" } as const;
const DONE_BEFORE_23 = { EXPIRED_AUTH_TOKEN: "UNAUTHORIZED" } as const;
const DONE_AFTER_19 = { SUBSCRIPTION_ENDED: "INTERNAL_ERROR" } as const;

export const CODES_22: Codes = {
  // `DraftBehavior.preciseCodes` keeps the kinds of violation from the drafts before 23.
  close: new CodeSet(CLOSE_CODES),
  request: new CodeSet(RequestCode, { ...REQUEST_BEFORE_23, ...REQUEST_AFTER_19 }),
  done: new CodeSet(DoneCode, { ...DONE_BEFORE_23, ...DONE_AFTER_19 }),
};

export const CODES_23: Codes = {
  ...CODES_22,
  request: new CodeSet(RequestCode, { ...REQUEST_AFTER_19, PREFIX_OVERLAP: "INTERNAL_ERROR" }),
  done: new CodeSet(DoneCode, DONE_AFTER_19),
};

export const CODES_19: Codes = {
  ...CODES_22,
  request: new CodeSet(RequestCode, { ...REQUEST_BEFORE_23, ...REQUEST_AFTER_18 }),
  done: new CodeSet(DoneCode, DONE_BEFORE_23),
};

export const CODES_18: Codes = {
  ...CODES_19,
  close: new CodeSet(CLOSE_CODES, { TOO_MANY_REQUEST_UPDATES: "INTERNAL_ERROR" }),
  request: new CodeSet(RequestCode, {
    ...REQUEST_BEFORE_23,
    CONFLICTING_FILTERS: "NOT_SUPPORTED",
    INVALID_FILTER: "INVALID_RANGE",
  }),
};
