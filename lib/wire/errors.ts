import type { FullName } from "./name.ts";

/** Why a session is closed (section 12.2). */
export const SessionCode = {
  NO_ERROR: 0x0,
  INTERNAL_ERROR: 0x1,
  UNAUTHORIZED: 0x2,
  PROTOCOL_VIOLATION: 0x3,
  INVALID_REQUEST_ID: 0x4,
  DUPLICATE_TRACK_ALIAS: 0x5,
  KEY_VALUE_FORMATTING_ERROR: 0x6,
  INVALID_PATH: 0x8,
  MALFORMED_PATH: 0x9,
  GOAWAY_TIMEOUT: 0x10,
  CONTROL_MESSAGE_TIMEOUT: 0x11,
  DATA_STREAM_TIMEOUT: 0x12,
  AUTH_TOKEN_CACHE_OVERFLOW: 0x13,
  DUPLICATE_AUTH_TOKEN_ALIAS: 0x14,
  MALFORMED_AUTH_TOKEN: 0x16,
  UNKNOWN_AUTH_TOKEN_ALIAS: 0x17,
  EXPIRED_AUTH_TOKEN: 0x18,
  INVALID_AUTHORITY: 0x19,
  MALFORMED_AUTHORITY: 0x1a,
  TOO_MANY_REQUEST_UPDATES: 0x1b,
} as const;

/** The kinds of PROTOCOL_VIOLATION that have codes of their own from draft 23 on. */
export const ViolationCode = {
  MALFORMED_KEY_VALUE: 0x6,
  INVALID_STREAM_HEADER: 0x200,
  MALFORMED_OBJECT: 0x201,
  INVALID_OBJECT_STATUS: 0x202,
  TRUNCATED_OBJECT: 0x203,
  MALFORMED_MESSAGE: 0x300,
  INVALID_FIELD: 0x301,
  INVALID_TRACK_NAMESPACE: 0x302,
  UNEXPECTED_MESSAGE: 0x303,
  ROLE_VIOLATION: 0x304,
  INVALID_PARAMETER: 0x305,
  CLOSED_CONTROL_STREAM: 0x306,
  DELTA_ENCODING_OVERFLOW: 0x400,
  FIELD_LENGTH_EXCEEDED: 0x401,
} as const;

/** Every code that a session may be closed with, in any draft. */
export const CLOSE_CODES = { ...SessionCode, ...ViolationCode } as const;

/** Why a request is refused (section 12.3). */
export const RequestCode = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TIMEOUT: 0x2,
  NOT_SUPPORTED: 0x3,
  MALFORMED_AUTH_TOKEN: 0x4,
  EXPIRED_AUTH_TOKEN: 0x5,
  GOING_AWAY: 0x6,
  EXCESSIVE_LOAD: 0x9,
  UNAVAILABLE: 0xa,
  DOES_NOT_EXIST: 0x10,
  INVALID_RANGE: 0x11,
  MALFORMED_TRACK: 0x12,
  DUPLICATE_SUBSCRIPTION: 0x19,
  UNINTERESTED: 0x20,
  PREFIX_OVERLAP: 0x30,
  NAMESPACE_TOO_LARGE: 0x31,
  INVALID_JOINING_REQUEST_ID: 0x32,
  UNSUPPORTED_EXTENSION: 0x33,
  REDIRECT: 0x34,
  CONFLICTING_FILTERS: 0x35,
  INVALID_FILTER: 0x36,
} as const;

/** Why a subscription ends (section 12.4). */
export const DoneCode = {
  INTERNAL_ERROR: 0x0,
  UNAUTHORIZED: 0x1,
  TRACK_ENDED: 0x2,
  SUBSCRIPTION_ENDED: 0x3,
  GOING_AWAY: 0x4,
  TOO_FAR_BEHIND: 0x5,
  EXPIRED: 0x6,
  EXPIRED_AUTH_TOKEN: 0x7,
  UPDATE_FAILED: 0x8,
  EXCESSIVE_LOAD: 0x9,
  MALFORMED_TRACK: 0x12,
} as const;

/** Why a stream is reset or stopped (section 12.5). */
export const ResetCode = {
  INTERNAL_ERROR: 0x0,
  CANCELLED: 0x1,
  DELIVERY_TIMEOUT: 0x2,
  SESSION_CLOSED: 0x3,
  GOING_AWAY: 0x4,
  TOO_FAR_BEHIND: 0x5,
  UNKNOWN_OBJECT_STATUS: 0x6,
  EXPIRED_AUTH_TOKEN: 0x7,
  EXCESSIVE_LOAD: 0x9,
  MALFORMED_TRACK: 0x12,
} as const;

/** The name of a code in one of the tables above, or the code in hex. */
export function codeName(table: Readonly<Record<string, number>>, code: number): string {
  return Object.keys(table).find((name) => table[name] === code) ?? `0x${code.toString(16)}`;
}

/** An error that ends the session, with the code to close the session with. */
export class SessionError extends Error {
  override readonly name = "SessionError";

  /** @param precise The code in a draft that tells violations apart. */
  constructor(readonly code: number, reason: string, readonly precise: number = code) {
    super(reason);
  }
}

/** A PROTOCOL_VIOLATION, of one of the kinds in {@linkcode ViolationCode} if any fits. */
export function violation(reason: string, fault?: number): SessionError {
  return new SessionError(SessionCode.PROTOCOL_VIOLATION, reason, fault);
}

/** Where to ask again (section 9.4.1). */
export interface Redirect {
  /** The relay to ask, or "" for the same one. */
  readonly uri: string;
  /** The name to ask for there. */
  readonly track: FullName;
}

/** The refusal of one request, as REQUEST_ERROR carries it. */
export class RequestError extends Error {
  /** Always "RequestError". */
  override readonly name = "RequestError";
  /** Milliseconds before a retry, plus one. 0 means never. */
  readonly retry: number;
  /** Where to ask instead, if the refusal says so. */
  readonly redirect?: Redirect;

  /** Takes one of `RequestCode`, and the reason, which becomes the message. */
  constructor(readonly code: number, reason: string, options: { retry?: number; redirect?: Redirect } = {}) {
    super(reason);
    this.retry = options.retry ?? 0;
    this.redirect = options.redirect;
  }
}
