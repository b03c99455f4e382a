import type { Address } from "../address.ts";
import type { Authorize } from "../auth/mod.ts";
import type { CacheBounds } from "../hub/mod.ts";
import type { GivenLimits } from "../limits.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { Certificate, Congestion } from "../transport/mod.ts";
import type { Engine } from "../transport/engine.ts";
import type { NamespaceText } from "../wire/mod.ts";

/** The bounds on traces, in bytes, unless others are given. */
export const DEFAULT_TRACE = { fileSize: 64 * 2 ** 20, dirSize: 1024 * 2 ** 20 } as const;

/** Milliseconds between a session's `session.usage` events, unless another time is given. */
export const DEFAULT_USAGE_MS = 60_000;

/** What can be changed while a relay runs. */
export interface RelayChanges {
  /** A chain, the leaf first, and its private key, as PEM text. By default a self-signed one, which is renewed. */
  readonly certificate?: Certificate | { readonly cert: string; readonly key: string };
  /** How a session is shaped when it is given no other profile: a parsed one, or the name of a shipped one. `default` by default. */
  readonly profile?: ShapeProfile | string;
  /** Profiles that a token, `authorize` or a handle may name, beside the shipped ones. */
  readonly plans?: readonly ShapeProfile[];
  /**
   * What verifies tokens: a JWK or a JWKS in JSON, or the URL of a JWKS. With none of this, `authUrl` and `authorize`,
   * the relay is open to all.
   */
  readonly authKey?: string;
  /** The secret with which posts to `eventsUrl` are signed. Without one they are not signed. */
  readonly eventsSecret?: string;
  /** The bearer token of `/api` and `/metrics`. Without one, they are served on loopback alone. */
  readonly adminToken?: string;
}

/** How to run a relay. */
export interface RelayOptions extends RelayChanges {
  /** UDP, for raw QUIC and WebTransport: `localhost:4443` by default. With `false` it needs no unstable flag. */
  readonly listen?: Address | false;
  /** The QUIC that serves `listen`: Deno's own by default. `quinn` needs `--allow-ffi` and the library that `deno task engine` builds. */
  readonly engine?: Engine;
  /** The path of that library. By default it is the one in the checkout's `dist/`, or the one that a bundle carries. */
  readonly engineLibrary?: string;
  /** TCP, for the routes: `localhost:4443` by default, or off if `listen` is. If both ports are 0, it tries for the UDP port's number. */
  readonly http?: Address | false;
  /** TCP, for the same routes over TLS. Off by default. */
  readonly https?: Address;
  /** Whether `http` and `https` take MoQT sessions over WebSocket. They do by default. */
  readonly websocket?: boolean;
  /** How many threads serve the ports: 1 by default, and with `auto` one for each core. More than one needs Linux and `--allow-ffi`. */
  readonly workers?: number | "auto";
  /** The IP addresses and CIDR ranges of HTTP reverse proxies, whose X-Forwarded-For names the client. */
  readonly trustedProxies?: readonly string[];
  /** The drafts to offer. By default all that Sluice speaks. */
  readonly drafts?: readonly number[];
  /** 256 MiB and 30 s by default. */
  readonly cache?: Partial<CacheBounds>;
  /** Milliseconds for which a publisher may be silent on a FETCH of the relay's: 2000 by default. */
  readonly fetchTimeout?: number;
  /** Milliseconds for which subscribers are kept after a track's last publisher has gone without ending it. 0 by default. */
  readonly publisherGrace?: number;
  /** The prefixes under which one session at a time serves a namespace, while the others wait to take over. */
  readonly standby?: readonly NamespaceText[];
  /** The names of the shipped profiles and `plans` that a client may pick with `?profile=`. None by default. */
  readonly clientProfiles?: readonly string[];
  /** QUIC's congestion controller. */
  readonly congestion?: Congestion;
  /** Decides on each session, in place of `authKey`. */
  readonly authorize?: Authorize;
  /** The HTTP service that decides on each session, in place of `authKey` and `authorize`. */
  readonly authUrl?: string | URL;
  /** Under `authKey`, a token's `iss` must be one of these. By default it is not looked at. */
  readonly authIssuer?: readonly string[];
  /** Under `authKey`, a token's `aud` must have one of these. By default it is not looked at. */
  readonly authAudience?: readonly string[];
  /** The claim of a token that names its shaping profile: `profile` by default. */
  readonly authProfileClaim?: string;
  /** The prefixes that need no token under `authKey`, or that every session has which `authorize` or `authUrl` admits. */
  readonly public?: Partial<Record<"publish" | "subscribe", readonly NamespaceText[]>>;
  /** The origins whose pages may connect, such as `https://example.com`. By default any may. */
  readonly origins?: readonly string[];
  /** Bounds on what peers can make the relay hold or do. The defaults are above any real use. */
  readonly limits?: Partial<GivenLimits>;
  /** The HTTP service to which events are posted. */
  readonly eventsUrl?: string | URL;
  /** Milliseconds between a session's `session.usage` events: 60,000 by default, and none if 0. */
  readonly usageInterval?: number;
  /** The folder in which each session gets a qlog file. It needs Deno's permission to write there. */
  readonly traceDir?: string;
  /** The most bytes of one session's trace: 64 MiB by default. */
  readonly traceFileSize?: number;
  /** The most bytes of all traces in `traceDir`: 1 GiB by default. */
  readonly traceDirSize?: number;
  /** The URL of a relay to ask for what this one lacks. */
  readonly upstream?: string | URL;
  /** The `redis://` or `rediss://` URL of the cluster's directory. */
  readonly cluster?: string | URL;
  /** The URL at which other nodes reach this one. By default that of `listen`, unless that is every address. */
  readonly advertise?: string | URL;
  /** PEM certificates to trust for `upstream` and `cluster`. */
  readonly ca?: string;
  /** The IP addresses and CIDR ranges of relays that ask this one. They are not shaped, and have no quota. */
  readonly trustedRelays?: readonly string[];
}

/** How to send a relay's clients away. */
export interface DrainOptions {
  /** Milliseconds after which the sessions that are left are closed: 10,000 by default. */
  readonly timeout?: number;
  /** The relay to move to, by default another node of the cluster. Each client keeps its scheme and query, and its path unless this has one. */
  readonly uri?: string;
}

/** How a client within the relay's process is served. */
export interface LocalOptions {
  /** The path whose tracks it shares, as in a URL: `/` by default. */
  readonly path?: string;
  /** Who it is, for events and the API. */
  readonly subject?: string;
  /** How what it receives is shaped: a profile or its name. `reliable` by default, which drops nothing. */
  readonly profile?: ShapeProfile | string;
  /** Whether what it publishes is dropped, to stay live, when the relay cannot keep up. */
  readonly live?: boolean;
}
