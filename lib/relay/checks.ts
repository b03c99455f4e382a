/** What a relay's options may be. Each function here throws an OptionError with a line for each fault. */

import * as z from "@zod/mini";
import { DEFAULT_ADDRESS, isWildcard } from "../address.ts";
import { type Authorize, PREFIX } from "../auth/mod.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import { checked, OptionError } from "../option_error.ts";
import { callable, listOf, numberWhere, parsedBy, strict, SWITCH, TEXT, textParsedBy } from "../schema.ts";
import { type ShapeProfile, SHIPPED_PROFILES, shippedProfile } from "../shape/mod.ts";
import { type Certificate, parseCertificate } from "../transport/certificate.ts";
import { ENGINES } from "../transport/engine.ts";
import type { LibraryFile } from "../transport/quinn/library_file.ts";
import { canSharePorts } from "../transport/shared_port.ts";
import { MAX_URI_BYTES, protocolsOf } from "../wire/mod.ts";
import { Networks } from "./networks.ts";
import type { DrainOptions, RelayChanges, RelayOptions } from "./options.ts";
import type { GoAwayOptions } from "./session_handle.ts";
import { parseHttpUrl, parseOrigin, parseRedisUrl, parseUrl } from "./values.ts";

/** Changes whose certificate and profile have been read. */
export interface CheckedChanges extends RelayChanges {
  readonly certificate?: Certificate;
  readonly profile?: ShapeProfile;
}

/** Options whose certificate and profile have been read, and whose threads have been counted. */
export type CheckedOptions =
  & Omit<RelayOptions, keyof RelayChanges | "workers">
  & CheckedChanges
  & { readonly workers?: number };

/** The limits that peers are told of, and that must therefore be whole and finite. */
const ADVERTISED_LIMITS: readonly string[] = ["streams", "headerSize", "requestUpdates", "tokenCache"];

/** The limits with which a relay still serves when they are 0. */
const OPTIONAL_LIMITS: readonly string[] = ["namespaces", "tracks", "unknownAliasBytes", "tokenCache"];

function limit(name: string) {
  const least = OPTIONAL_LIMITS.includes(name) ? 0 : 1;
  return ADVERTISED_LIMITS.includes(name)
    ? numberWhere((n) => Number.isSafeInteger(n) && n >= least, `a whole number from ${least}`)
    : numberWhere((n) => n >= least, `a number from ${least}`);
}

/** A time that a timer can be set to. */
export const DURATION = numberWhere((ms) => ms >= 0 && ms < Infinity, "milliseconds, from 0");

/** The URL of a relay. */
const RELAY_URL = parsedBy((url) => parseUrl(String(url)).href);

/** The URL of an HTTP service. */
const HTTP_URL = parsedBy((url) => parseHttpUrl(String(url)).href);

const FILLED = z.custom<string>(
  (text) => typeof text === "string" && text.trim() !== "",
  "it must be text that is not empty",
);

const TRACE_SIZE = numberWhere((size) => size >= 2 ** 16, "bytes, from 65536");

/** Where GOAWAY sends a client. Empty for where it is. */
export const DESTINATION = parsedBy((url) => {
  const href = url === "" ? "" : parseUrl(String(url)).href;
  if (href.length > MAX_URI_BYTES) throw new RangeError(`a GOAWAY's URL may have ${MAX_URI_BYTES} bytes`);
  return href;
});

/** A profile that has been parsed or built, and not its TOML or a part of it. */
function asProfile(value: unknown): ShapeProfile {
  const { name, queue, buckets, classes } = Object(value);
  if (typeof name === "string" && queue && [buckets, classes].every(Array.isArray)) {
    if (isPlainData(value)) return value as ShapeProfile;
    throw new RangeError("a profile must be plain data, with no function or Proxy in it");
  }
  throw new RangeError("it must be a profile, such as parseProfile gives");
}

/** Whether a value can be sent to a Worker. One thread asks it too, so that `workers` changes nothing for an application. */
function isPlainData(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}

/** A profile, or a name that is yet to be looked up. */
export const PROFILE = parsedBy((value) => typeof value === "string" ? value : asProfile(value));

const ADDRESS = strict({
  hostname: z.custom<string>(
    (name) => typeof name === "string" && /^([\w.-]+|\[?[\da-f.]*:[\da-f.]*:[\w.:%]*\]?)$/i.test(name),
    "it must be a name or an IP address, without a port",
  ),
  port: numberWhere((port) => Number.isInteger(port) && port >= 0 && port <= 65535, "from 0 to 65535"),
  // Deno's own addresses have this key.
  transport: z.optional(TEXT),
});

/** The faults within an address keep their own messages, which a union would merge into one. */
const ADDRESS_OR_OFF = z.pipe(
  z.pipe(
    parsedBy((value) => {
      if (value === false || (typeof value === "object" && value !== null)) return value || null;
      throw new RangeError('write an address such as { hostname: "localhost", port: 4443 }, or false');
    }),
    z.nullable(ADDRESS),
  ),
  z.transform((address) => address ?? false as const),
);

const CERTIFICATE = z.pipe(
  strict({
    cert: TEXT,
    key: TEXT,
    sha256: z.optional(TEXT),
    expires: z.optional(z.date("it must be a Date")),
    selfSigned: z.optional(SWITCH),
  }),
  parsedBy(({ cert, key, sha256, expires, selfSigned = false }): Certificate => {
    if (sha256 && expires) return { cert, key, sha256, expires, selfSigned };
    const certificate = parseCertificate({ cert, key });
    if (certificate.expires > new Date()) return certificate;
    throw new RangeError(`it expired at ${certificate.expires.toISOString()}`);
  }),
);

/** A thread takes about ten descriptors, and the ports' sockets are looked for among the first 1,024. */
const MAX_WORKERS = 64;

const WORKERS = parsedBy((value) => {
  if (value === "auto") return canSharePorts() ? Math.min(navigator.hardwareConcurrency, MAX_WORKERS) : 1;
  if (typeof value !== "number" || !Number.isInteger(value) || value < 1 || value > MAX_WORKERS) {
    throw new RangeError(`write auto, or a whole number from 1 to ${MAX_WORKERS}`);
  }
  if (value === 1 || canSharePorts()) return value;
  throw new RangeError(
    "several threads can share a port only on Linux with glibc, and with Deno's --allow-ffi",
  );
});

const NETWORKS = listOf(textParsedBy((text) => new Networks([text]) && text));

/** Applications in a web view, extensions and sandboxed pages send origins that are not HTTP's. */
const ORIGIN = textParsedBy((text) =>
  /^(null|(?!https?:|wss?:)[a-z][\w+.-]*:\/\/[^/*]*)$/.test(text) ? text : parseOrigin(text)
);

const CHANGES = {
  certificate: CERTIFICATE,
  profile: parsedBy((value) => typeof value === "string" ? shippedProfile(value) : asProfile(value)),
  plans: listOf(parsedBy(asProfile)),
  authKey: z.string("it must be a JWK or a JWKS as JSON text, or its URL as text"),
  eventsSecret: FILLED,
  adminToken: z.custom<string>(
    (token) => typeof token === "string" && /^[!-~]+$/.test(token),
    "it must be one token: printable ASCII, with no spaces",
  ),
} satisfies Record<keyof RelayChanges, unknown>;

const OPTIONS = z.partial(strict(
  {
    ...CHANGES,
    listen: ADDRESS_OR_OFF,
    engine: z.enum(ENGINES, `write ${ENGINES.join(" or ")}`),
    engineLibrary: FILLED,
    http: ADDRESS_OR_OFF,
    https: ADDRESS,
    websocket: SWITCH,
    workers: WORKERS,
    trustedProxies: NETWORKS,
    drafts: z.pipe(
      listOf(z.number("it must be a number")),
      parsedBy((drafts: number[]) => protocolsOf(drafts) && drafts),
    ),
    cache: z.partial(strict({
      size: numberWhere((size) => size >= 0, "bytes, from 0"),
      age: numberWhere((age) => age >= 0, "milliseconds, from 0"),
    })),
    fetchTimeout: numberWhere((ms) => ms > 0, "milliseconds, above 0"),
    publisherGrace: DURATION,
    standby: listOf(PREFIX),
    clientProfiles: listOf(FILLED),
    congestion: z.enum(["cubic", "bbr"], "write cubic or bbr"),
    authorize: callable<Authorize>(),
    authUrl: HTTP_URL,
    authIssuer: listOf(FILLED),
    authAudience: listOf(FILLED),
    authProfileClaim: FILLED,
    public: z.partial(strict({ publish: listOf(PREFIX), subscribe: listOf(PREFIX) })),
    origins: listOf(ORIGIN),
    limits: z.partial(strict(
      Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((name) => [name, limit(name)])) as Record<
        keyof Limits,
        ReturnType<typeof limit>
      >,
    )),
    eventsUrl: HTTP_URL,
    usageInterval: DURATION,
    traceDir: FILLED,
    traceFileSize: TRACE_SIZE,
    traceDirSize: TRACE_SIZE,
    upstream: RELAY_URL,
    cluster: parsedBy((url) => parseRedisUrl(String(url))),
    advertise: RELAY_URL,
    ca: z.custom<string>(
      (pem) => typeof pem === "string" && pem.includes("-----BEGIN CERTIFICATE-----"),
      "it must be PEM certificates, and not the name of a file",
    ),
    trustedRelays: NETWORKS,
  } satisfies Record<keyof RelayOptions, unknown>,
));

const UPDATE = z.partial(strict(CHANGES));

const DRAIN = z.partial(strict({ timeout: DURATION, uri: DESTINATION }));

/** Checks the options of a relay that is to start. */
export function checkOptions(given: RelayOptions): CheckedOptions {
  const options: CheckedOptions = checked(OPTIONS, given);
  const conflicts = [...conflictsIn(options)];
  if (conflicts.length > 0) throw new OptionError(conflicts);
  return options;
}

/** The library that a relay needs, if it needs one. Rejects with an OptionError that says what to do if it cannot be had. */
export async function engineLibraryFor(
  { engine, engineLibrary, listen }: Pick<RelayOptions, "engine" | "engineLibrary" | "listen">,
): Promise<LibraryFile | undefined> {
  if (engine !== "quinn" || listen === false) return undefined;
  const { findLibrary } = await import("../transport/quinn/library_file.ts");
  try {
    return findLibrary(engineLibrary);
  } catch (error) {
    throw error instanceof RangeError ? new OptionError([`engine: ${error.message}`]) : error;
  }
}

/** Checks the changes to a running relay, which may or may not have been started with `authKey`. */
export function checkChanges(given: RelayChanges, { hasKey }: { hasKey: boolean }): CheckedChanges {
  const fixed = Object.keys(Object(given)).filter((key) => key in OPTIONS.shape && !(key in CHANGES));
  if (fixed.length > 0) {
    throw new OptionError(fixed.map((key) => `${key}: it cannot be changed while the relay runs`));
  }
  const changes = checked(UPDATE, given);
  if (changes.authKey === undefined || hasKey) return changes;
  throw new OptionError(["authKey: an open relay cannot be given a key, nor can one with `authorize`"]);
}

/** Checks the options of one session's GOAWAY. */
export function checkGoAway(given: GoAwayOptions): GoAwayOptions {
  return checked(DRAIN, given);
}

/** Checks the options of a drain. */
export function checkDrain(given: DrainOptions): DrainOptions {
  return checked(DRAIN, given);
}

function* conflictsIn(options: CheckedOptions): Generator<string> {
  const { authKey, authorize, authUrl, cluster, advertise, listen = DEFAULT_ADDRESS, limits } = options;
  if (authKey !== undefined && authorize) {
    yield "authorize: it takes the place of `authKey`. To take tokens too, call a `tokenAuthorizer` within it";
  }
  if (authUrl && (authKey !== undefined || authorize)) {
    yield "authUrl: it takes the place of `authKey` and `authorize`. The service is given each session's token";
  }
  for (const key of ["authIssuer", "authAudience", "authProfileClaim"] as const) {
    if (options[key]?.length && authKey === undefined) yield `${key}: it needs \`authKey\``;
  }
  if (options.eventsSecret && !options.eventsUrl) yield "eventsSecret: it needs `eventsUrl`";
  const profiles = [...options.plans?.map(({ name }) => name) ?? [], ...SHIPPED_PROFILES];
  for (const name of options.clientProfiles ?? []) {
    if (profiles.includes(name)) continue;
    yield `clientProfiles: no profile is named "${name}": this relay has ${profiles.join(", ")}`;
  }
  if (
    authKey === undefined && !authorize && !authUrl &&
    (options.public?.publish?.length || options.public?.subscribe?.length)
  ) {
    yield "public: it needs `authKey`, `authUrl` or `authorize`, since without them everything is public";
  }
  if (advertise && !cluster) yield "advertise: it needs `cluster`";
  if (advertise && isWildcard(new URL(advertise))) {
    yield "advertise: it must be an address that other nodes can dial";
  }
  if (cluster && !advertise && (!listen || isWildcard(listen))) {
    yield "cluster: a node that listens on every address, or on none, needs `advertise`";
  }
  if ((limits?.objectSize ?? 0) > (limits?.unfinishedBytes ?? Infinity)) {
    yield "limits.unfinishedBytes: it must be at least `limits.objectSize`";
  }
}
