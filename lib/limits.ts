/** Bounds on what peers can make a relay hold or do. Sizes are bytes and times milliseconds. */
export interface GivenLimits {
  /** The sessions that are open at once. */
  readonly sessions: number;
  /** The sessions that are open at once from one address. */
  readonly sessionsPerAddress: number;
  /** Connections whose QUIC or WebTransport handshake is under way. */
  readonly handshakes: number;
  /** How long a peer has for its SETUP. */
  readonly setupTime: number;
  /** One session's open requests. */
  readonly requests: number;
  /** The namespaces that one session has announced. */
  readonly namespaces: number;
  /** The tracks that one session has sent PUBLISH for. */
  readonly tracks: number;
  /** One session's requests and updates a second. Twice as many may come at once. */
  readonly requestRate: number;
  /** One connection's streams and messages a second that serve no purpose. Ten times as many may come at once. */
  readonly wasteRate?: number;
  /** The bytes of one peer's messages that are half sent or wait to be served, and of what it sends before it is let in. */
  readonly pendingBytes?: number;
  /** The payload of one Object. */
  readonly objectSize: number;
  /** The bytes received so far of one session's unfinished Objects. */
  readonly unfinishedBytes: number;
  /** One session's data whose Track Alias is not known yet. */
  readonly unknownAliasBytes: number;
  /** The streams of each kind that a peer may have open. */
  readonly streams: number;
  /** An HTTP/3 header section, encoded or decoded. */
  readonly headerSize: number;
  /** How long the rest of a control message may take to come. */
  readonly messageTime: number;
  /** The bytes queued for sending on all of one session's request streams. */
  readonly unreadBytes: number;
  /** The bytes queued for all subscribers together. */
  readonly queuedBytes: number;
  /** Unanswered REQUEST_UPDATEs on one request. */
  readonly requestUpdates: number;
  /** The tokens that one session has registered under aliases. */
  readonly tokenCache: number;
}

/** How many seconds' worth of `requestRate` may come at once. */
export const REQUEST_BURST_SECONDS = 2;

/** How many seconds' worth of `wasteRate` may come at once. */
export const WASTE_BURST_SECONDS = 10;

/** How many Ranges one request's filters may have together. The relay states it in SETUP. */
export const MAX_FILTER_RANGES = 256;

/** Limits of which none is left out. */
export type Limits = Required<GivenLimits>;

/** Limits above any real use. */
export const DEFAULT_LIMITS: Limits = {
  sessions: 20_000,
  sessionsPerAddress: 2000,
  handshakes: 2000,
  setupTime: 10_000,
  requests: 1600,
  namespaces: 1500,
  tracks: 1500,
  requestRate: 2000,
  wasteRate: 2000,
  pendingBytes: 4 * 2 ** 20,
  objectSize: 16 * 2 ** 20,
  unfinishedBytes: 64 * 2 ** 20,
  unknownAliasBytes: 16 * 2 ** 20,
  // More than `requests`, so that one too many is answered and not left waiting for a stream.
  // QUIC reserves memory for every allowed stream, in tables that double in size a little above this number.
  streams: 1700,
  headerSize: 16 * 1024,
  messageTime: 10_000,
  unreadBytes: 8 * 2 ** 20,
  queuedBytes: 2 ** 30,
  requestUpdates: 64,
  tokenCache: 16 * 1024,
};

/** The limits that are given, and the defaults of the rest. */
export function limitsOf(given: Partial<Limits> = {}): Limits {
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(set) };
}
