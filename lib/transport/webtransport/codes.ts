/** The numbers of HTTP/3 (RFC 9114) and of WebTransport over it (draft-ietf-webtrans-http3). */

import { ClosedError, StreamError } from "../connection.ts";
import type { StreamCodes } from "../quic_layer.ts";

/** The ALPN of HTTP/3. */
export const H3 = "h3";

/** What a unidirectional stream starts with. No peer may know a meaning for `reserved`. */
export const StreamType = {
  control: 0x00,
  qpackEncoder: 0x02,
  qpackDecoder: 0x03,
  reserved: 0x21,
  webTransport: 0x54,
} as const;

/** Frame types. `webTransport` is no frame: it turns a bidirectional stream over to a session. */
export const FrameType = { data: 0x00, headers: 0x01, settings: 0x04, webTransport: 0x41 } as const;

/** The capsule that ends a session. */
export const CLOSE_SESSION = 0x2843;

/** Settings. Each generation of the WebTransport draft announces itself with another. */
export const Setting = {
  maxFieldSectionSize: 0x06,
  extendedConnect: 0x08,
  datagrams: 0x33,
  webTransportDraft02: 0x2b603742,
  webTransportDraft07: 0xc671706a,
  webTransportDraft13: 0x14e9cd29,
  webTransport: 0x2c7cf000,
} as const;

/** Codes that close the QUIC connection or end a stream. */
export const ErrorCode = {
  none: 0x100,
  internal: 0x102,
  streamCreation: 0x103,
  frameUnexpected: 0x105,
  frame: 0x106,
  excessiveLoad: 0x107,
  missingSettings: 0x10a,
  requestIncomplete: 0x10d,
  message: 0x10e,
  qpack: 0x200,
  sessionGone: 0x170d7b68,
} as const;

/** The peer broke HTTP/3, which ends the QUIC connection with `code`. */
export class Http3Error extends Error {
  override readonly name = "Http3Error";

  constructor(readonly code: number, message: string) {
    super(message);
  }
}

const FIRST_APPLICATION_CODE = 0x52e4a40fa8db;
const LAST_APPLICATION_CODE = 0x52e5ac983162;

/** The error for the HTTP/3 code of a RESET_STREAM or STOP_SENDING. One that is not the application's is 0. */
export function streamErrorFor(code: number): Error {
  if (code === ErrorCode.sessionGone) return new ClosedError("the session has ended");
  if (code < FIRST_APPLICATION_CODE || code > LAST_APPLICATION_CODE) return new StreamError(0);
  // Every 31st code is reserved, and the mapping steps over it.
  const offset = code - FIRST_APPLICATION_CODE;
  return new StreamError(offset - Math.floor(offset / 31));
}

/** WebTransport's codes have 32 bits, and a range of HTTP/3's to themselves. */
export const WEBTRANSPORT_CODES: StreamCodes = {
  errorFor: streamErrorFor,
  codeFor(code) {
    const offset = Math.min(code, 2 ** 32 - 1);
    return FIRST_APPLICATION_CODE + offset + Math.floor(offset / 30);
  },
};
