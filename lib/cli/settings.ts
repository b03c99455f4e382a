/** The relay's settings. Each is a flag, a `SLUICE_*` variable and a key of the configuration file. */

import { DEFAULT_ADDRESS, formatAddress, parseAddress } from "../address.ts";
import { DEFAULT_CACHE, DEFAULT_FETCH_TIMEOUT_MS } from "../hub/mod.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import { DEFAULT_DRAIN_MS, DEFAULT_TRACE, DEFAULT_USAGE_MS } from "../relay/mod.ts";
import { SHIPPED_PROFILES } from "../shape/mod.ts";
import { ENGINES } from "../transport/engine.ts";
import { parseSize, parseTime } from "../units.ts";
import { parseDrafts } from "./drafts.ts";
import { LOG_FORMATS, LOG_LEVELS } from "./logging.ts";
import { parseProfileNames } from "./profile.ts";
import {
  atLeast,
  oneOf,
  parseCount,
  parseHttpUrl,
  parseNetworks,
  parseOrigins,
  parsePath,
  parsePathOrUrl,
  parsePrefix,
  parseRedisUrl,
  parseSwitch,
  parseText,
  parseUrl,
  parseWorkers,
} from "./values.ts";

/** One setting. */
export interface Setting<T = unknown> {
  /** What `--help` calls its value. A FILE or a DIR in a configuration file is relative to that file. */
  readonly value: string;
  readonly help: string;
  /** Throws a RangeError that says what to write. */
  readonly parse: (text: string) => T;
  /** The default, as a user would write it. */
  readonly usual?: string;
  /** Whether it may be given more than once. Then `parse` gives a list, and the lists are joined. */
  readonly many?: boolean;
}

/** What `--help` calls the value of a setting that is on or off. */
export const SWITCH = "on|off";

/** The one setting that `demo` shares with `serve`, beside the addresses. */
export const ENGINE = {
  value: "NAME",
  help: "the QUIC that serves --listen: deno, or quinn once it has been built",
  parse: oneOf(ENGINES),
  usual: "deno",
};

const address = { value: "HOST:PORT", parse: parseAddress };
const file = { value: "FILE", parse: parsePath };
const prefixes = { value: "PREFIX", many: true, parse: (text: string) => text.split(",").map(parsePrefix) };
const names = { value: "NAME", many: true, parse: (text: string) => text.split(",").map(parseText) };
const service = { value: "URL", parse: parseHttpUrl };
const size = (usual: number, least = "1B") => ({
  value: "SIZE",
  parse: atLeast(least, parseSize),
  usual: usual < 2 ** 20 ? `${usual / 2 ** 10}KiB` : `${usual / 2 ** 20}MiB`,
});
const time = (usual: number, least = "10ms") => ({
  value: "TIME",
  parse: atLeast(least, parseTime),
  usual: `${usual / 1000}s`,
});
const count = (usual: number) => ({ value: "N", parse: parseCount, usual: String(usual) });

/** Each limit's setting is `max` and then its name. */
const LIMITS: Record<keyof Limits, [(usual: number) => Omit<Setting<number>, "help">, string]> = {
  sessions: [count, "sessions in all"],
  sessionsPerAddress: [count, "sessions from one IPv4 address or IPv6 /64"],
  handshakes: [count, "handshakes in progress"],
  setupTime: [time, "time for a client's SETUP"],
  requests: [count, "a session's open requests"],
  namespaces: [count, "namespaces that a session announces"],
  tracks: [count, "tracks that a session sends PUBLISH for"],
  requestRate: [count, "a session's requests and updates a second"],
  wasteRate: [count, "a connection's useless streams and messages a second"],
  pendingBytes: [size, "a session's messages that are half sent or wait to be served"],
  requestUpdates: [count, "unanswered updates on a request"],
  objectSize: [size, "size of an Object"],
  unfinishedBytes: [size, "a session's unfinished Objects"],
  unknownAliasBytes: [size, "a session's data with an unknown Track Alias"],
  streams: [count, "a session's open streams of each kind"],
  headerSize: [size, "size of an HTTP/3 header section"],
  messageTime: [time, "time for the rest of a half-sent message"],
  unreadBytes: [size, "a session's replies that it has not read"],
  queuedBytes: [size, "what is queued for all subscribers together"],
  tokenCache: [size, "a session's tokens under aliases"],
};

const LIMIT_NAMES = Object.keys(LIMITS) as (keyof Limits)[];

type LimitKey = `max${Capitalize<keyof Limits>}`;

const keyOf = (limit: keyof Limits) => `max${limit[0]!.toUpperCase()}${limit.slice(1)}` as LimitKey;

const TABLE = {
  listen: { ...address, help: "UDP, for QUIC and WebTransport", usual: formatAddress(DEFAULT_ADDRESS) },
  engine: ENGINE,
  engineLibrary: { ...file, help: "quinn's library (default: the one that `deno task engine` built)" },
  http: { ...address, help: "TCP, for the HTTP routes", usual: formatAddress(DEFAULT_ADDRESS) },
  https: { ...address, help: "TCP, for the same routes over TLS" },
  websocket: {
    value: SWITCH,
    help: "MoQT over WebSocket on --http and --https",
    parse: parseSwitch,
    usual: "on",
  },
  workers: {
    value: "N",
    help: "threads that serve the ports, or auto for one on each core",
    parse: parseWorkers,
    usual: "1",
  },
  trustedProxies: {
    value: "ADDRESSES",
    help: "IP addresses or ranges of HTTP proxies whose X-Forwarded-For names the client",
    parse: parseNetworks,
    many: true,
  },
  cert: { ...file, help: "PEM certificate chain (default: self-signed)" },
  key: { ...file, help: "PEM private key of --cert" },
  profile: {
    ...file,
    value: "NAME_OR_FILE",
    help: `shaping: ${SHIPPED_PROFILES.join(", ")} or a file`,
    usual: "default",
  },
  profileDir: { ...file, value: "DIR", help: "further profiles that can be named, as NAME.toml" },
  clientProfiles: {
    value: "NAMES",
    help: "profiles that ?profile= may pick; all is every shipped one",
    parse: parseProfileNames,
    many: true,
  },
  drafts: {
    value: "LIST",
    help: "the MoQT drafts to offer, such as 18,20-22 (default: all)",
    parse: parseDrafts,
    many: true,
  },
  congestion: {
    value: "NAME",
    help: "congestion control: cubic or bbr",
    parse: oneOf(["cubic", "bbr"]),
    usual: "bbr",
  },
  cacheSize: { ...size(DEFAULT_CACHE.size, "1MiB"), help: "most that the cache holds" },
  cacheAge: { ...time(DEFAULT_CACHE.age, "1s"), help: "longest that an Object is cached" },
  publisherGrace: {
    ...time(0, "0s"),
    help: "how long subscribers are kept after a track has lost its last publisher",
  },
  standby: { ...prefixes, help: "namespaces that one session serves at a time, while the others wait" },
  fetchTimeout: { ...time(DEFAULT_FETCH_TIMEOUT_MS), help: "longest silence of an upstream FETCH" },
  authKey: {
    value: "FILE_OR_URL",
    help: "JWK or JWKS that verifies tokens (default: an open relay)",
    parse: parsePathOrUrl,
  },
  authIssuer: { ...names, help: "an issuer, one of which a token's iss must be" },
  authAudience: { ...names, help: "an audience, one of which a token's aud must have" },
  authProfileClaim: {
    value: "NAME",
    help: "the claim that names a token's profile (default: profile)",
    parse: parseText,
  },
  authUrl: { ...service, help: "a service that decides what each session may do" },
  publicSubscribe: { ...prefixes, help: "a prefix that may be subscribed to without a token" },
  publicPublish: { ...prefixes, help: "a prefix that may be published under without a token" },
  allowedOrigins: {
    value: "ORIGINS",
    help: "origins whose pages may connect (default: any)",
    parse: parseOrigins,
    many: true,
  },
  adminTokenFile: { ...file, help: "bearer token for /api and /metrics" },
  eventsUrl: { ...service, help: "where events are posted" },
  eventsSecretFile: { ...file, help: "the secret that signs those posts" },
  usageInterval: {
    ...time(DEFAULT_USAGE_MS, "0s"),
    help: "time between a session's usage events; 0s for none",
  },
  traceDir: { ...file, value: "DIR", help: "where each session gets a qlog file" },
  traceFileSize: { ...size(DEFAULT_TRACE.fileSize, "64KiB"), help: "most that one trace holds" },
  traceDirSize: { ...size(DEFAULT_TRACE.dirSize, "64KiB"), help: "most that all traces hold" },
  upstream: { value: "URL", help: "the relay to ask for what this one lacks", parse: parseUrl },
  cluster: { value: "URL", help: "the cluster's directory, as redis://HOST:PORT", parse: parseRedisUrl },
  advertise: { value: "URL", help: "where other nodes reach this one (default: --listen)", parse: parseUrl },
  ca: { ...file, help: "PEM certificates to trust for --upstream and --cluster" },
  trustedRelays: {
    value: "ADDRESSES",
    help: "IP addresses or ranges of relays that are not shaped",
    parse: parseNetworks,
    many: true,
  },
  drainTimeout: { ...time(DEFAULT_DRAIN_MS, "0s"), help: "how long SIGTERM waits for clients to leave" },
  drainUri: { value: "URL", help: "the relay that GOAWAY sends clients to", parse: parseUrl },
  logLevel: {
    value: "LEVEL",
    help: LOG_LEVELS.join(", "),
    parse: (text: string) => oneOf(LOG_LEVELS)(text.replace(/^warn$/i, "warning")),
    usual: "info",
  },
  logFormat: {
    value: "FORMAT",
    help: "text or json (default: text on a terminal, else json)",
    parse: oneOf(LOG_FORMATS),
  },
  ...Object.fromEntries(LIMIT_NAMES.map((limit) => {
    const [kind, help] = LIMITS[limit];
    return [keyOf(limit), { ...kind(DEFAULT_LIMITS[limit]), help: `limit: ${help}` }];
  })) as Record<LimitKey, Setting<number>>,
} satisfies Record<string, Setting>;

type Table = typeof TABLE;

/** A setting's name in camel case. */
export type SettingKey = keyof Table;

/** The value of each setting. One that has a default is always there. */
export type Settings = {
  readonly [K in SettingKey]:
    | ReturnType<Table[K]["parse"]>
    | (Table[K] extends { usual: string } ? never : undefined);
};

/** Every setting. */
export const SETTINGS = Object.entries(TABLE) as [SettingKey, Setting][];

/** A setting's name with its words joined by `joint`. */
export function spell(key: string, joint: "-" | "_"): string {
  return key.replace(/[A-Z]/g, (letter) => joint + letter.toLowerCase());
}

/** The limits among the settings. */
export function limitsIn(settings: Settings): Partial<Limits> {
  return Object.fromEntries(LIMIT_NAMES.map((limit) => [limit, settings[keyOf(limit)]]));
}
