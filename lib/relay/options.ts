import type { Address } from "../address.ts";
import type { CacheBounds } from "../hub/mod.ts";
import type { Limits } from "../limits.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { Certificate, Congestion } from "../transport/mod.ts";
import type { NamespaceText } from "../wire/mod.ts";

/** What can be changed while a relay runs. */
export interface RelayChanges {
  /** By default a self-signed one, which is renewed before it expires. */
  readonly certificate?: Certificate;
  /** How a session is shaped when it is given no other profile. By default with the shipped `default`. */
  readonly profile?: ShapeProfile;
  /** Profiles that a token may name, beside the shipped ones. */
  readonly plans?: readonly ShapeProfile[];
  /** A JWK or a JWKS, in JSON, that verifies tokens. Without one the relay is open to all. */
  readonly authKey?: string;
  /** The bearer token of `/api` and `/metrics`. Without one, they are served on loopback alone. */
  readonly adminToken?: string;
}

/** How to run a relay. */
export interface RelayOptions extends RelayChanges {
  /** UDP, for raw QUIC and WebTransport: `localhost:4443` by default. */
  readonly listen?: Address;
  /** TCP, for the routes: `localhost:4443` by default. If both ports are 0, it tries for the UDP port's number. */
  readonly http?: Address | false;
  /** TCP, for the same routes over TLS. Off by default. */
  readonly https?: Address;
  /** Whether `http` and `https` take MoQT sessions over WebSocket. They do by default. */
  readonly websocket?: boolean;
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
  /** The shipped profiles that a client may pick with `?profile=`. None by default. */
  readonly clientProfiles?: readonly string[];
  /** QUIC's congestion controller. */
  readonly congestion?: Congestion;
  /** With `authKey`, the prefixes under which no token is needed. */
  readonly public?: Partial<Record<"publish" | "subscribe", readonly NamespaceText[]>>;
  /** The origins whose pages may connect, such as `https://example.com`. By default any may. */
  readonly origins?: readonly string[];
  readonly limits?: Partial<Limits>;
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
