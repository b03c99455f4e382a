/** The messages of the control stream (sections 9.1 and 9.2). */

import { SessionCode, SessionError, violation } from "../errors.ts";
import type { Id } from "../id.ts";
import { decodePairs, encodePairs, type Pair } from "../properties.ts";
import { decodeToken, encodeToken, type Token } from "../token.ts";
import { isAuthority, isPathAndQuery } from "../uri.ts";
import type { Codec } from "./codec.ts";

/** The Setup Options that the draft defines, and two of Sluice's own. */
export interface SetupOptions {
  readonly path?: string;
  readonly tokens?: readonly Token[];
  readonly maxTokenCache?: number;
  readonly authority?: string;
  readonly maxFilterRanges?: number;
  readonly implementation?: string;
  readonly maxRequestUpdates?: number;
  /** 1 from a relay that wants to be told incarnations. */
  readonly incarnations?: number;
  /** 1 from an end of Sluice's that can send RESET_STREAM, and 0 from a relay that dials and cannot. */
  readonly resets?: number;
  /** Those of {@linkcode ForeignOption} that are present. */
  readonly foreign?: readonly Pair[];
}

/** Options of moq-dev's extensions. Sluice implements neither, but can tell that peer's versions apart by them. */
export const ForeignOption = { RELAY_HOPS: 0x40b55, SOLICIT: 0x40b5a } as const;

export interface Setup extends SetupOptions {
  readonly kind: "SETUP";
}

export interface GoAway {
  readonly kind: "GOAWAY";
  /** The URI to reconnect to, or empty for the current URI. */
  readonly uri: string;
  /** Milliseconds, or 0 for no stated limit. */
  readonly timeout: number;
  /** The receiver's lowest Request ID that may not have been processed. Only draft 18 tells. */
  readonly unprocessed?: Id;
}

const TOKEN_OPTION = 0x03;
const SINGLE_OPTIONS = {
  path: 0x01,
  maxTokenCache: 0x04,
  authority: 0x05,
  maxFilterRanges: 0x06,
  implementation: 0x07,
  maxRequestUpdates: 0x08,
  incarnations: 0x51ce0,
  resets: 0x51ce2,
} as const;

/** The longest URI that a GOAWAY may have (section 9.2). */
export const MAX_URI_BYTES = 8192;

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

function checkUri({ path = "", authority = "" }: SetupOptions): void {
  if (!isPathAndQuery(path)) throw new SessionError(SessionCode.MALFORMED_PATH, "PATH breaks RFC 3986");
  if (!isAuthority(authority)) {
    throw new SessionError(SessionCode.MALFORMED_AUTHORITY, "AUTHORITY breaks RFC 3986");
  }
}

export const setup: Codec<Setup> = {
  type: 0x2f00,
  read(reader) {
    const pairs = decodePairs(reader.rest());
    const valuesOf = (type: number) => pairs.filter((pair) => pair.type === type).map((pair) => pair.value);
    const options: Record<string, unknown> = {};
    for (const [key, type] of Object.entries(SINGLE_OPTIONS)) {
      const [value, repeat] = valuesOf(type);
      if (repeat !== undefined) throw violation(`Setup Option ${type} is repeated`);
      if (value === undefined) continue;
      options[key] = value instanceof Uint8Array ? utf8.decode(value) : Number(value);
    }
    const tokens = valuesOf(TOKEN_OPTION) as Uint8Array[];
    if (tokens.length > 0) options.tokens = tokens.map(decodeToken);
    const foreign = Object.values(ForeignOption).flatMap((type) =>
      pairs.find((pair) => pair.type === type) ?? []
    );
    if (foreign.length > 0) options.foreign = foreign;
    checkUri(options);
    return { kind: "SETUP", ...options };
  },
  write(writer, message) {
    const pairs: Pair[] = (message.tokens ?? []).map((token) => ({
      type: TOKEN_OPTION,
      value: encodeToken(token),
    }));
    for (const [key, type] of Object.entries(SINGLE_OPTIONS)) {
      const value = message[key as keyof typeof SINGLE_OPTIONS];
      if (value === undefined) continue;
      pairs.push({ type, value: typeof value === "string" ? new TextEncoder().encode(value) : value });
    }
    writer.bytes(encodePairs([...pairs, ...message.foreign ?? []]));
  },
};

export const goAway: Codec<GoAway> = {
  type: 0x10,
  read: (r) => ({ kind: "GOAWAY", uri: r.text(MAX_URI_BYTES, "GOAWAY's URI"), timeout: r.number() }),
  write(w, message) {
    const uri = new TextEncoder().encode(message.uri);
    if (uri.length > MAX_URI_BYTES) throw new RangeError(`GOAWAY's URI is over ${MAX_URI_BYTES} bytes`);
    w.prefixed(uri).varint(message.timeout);
  },
};
