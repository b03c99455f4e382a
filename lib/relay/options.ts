import type { Address } from "../address.ts";
import type { CacheBounds } from "../hub/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { Certificate, Congestion } from "../transport/mod.ts";

/** How to run a relay. */
export interface RelayOptions {
  /** UDP, for raw QUIC and WebTransport: `localhost:4443` by default. */
  readonly listen?: Address;
  /** TCP, for the routes: `localhost:4443` by default. If both ports are 0, it tries for the UDP port's number. */
  readonly http?: Address | false;
  /** TCP, for the same routes over TLS. Off by default. */
  readonly https?: Address;
  /** The bearer token of `/api`. Without one, that is served on loopback alone. */
  readonly adminToken?: string;
  /** By default a self-signed one, which is renewed before it expires. */
  readonly certificate?: Certificate;
  /** The drafts to offer. By default all that Sluice speaks. */
  readonly drafts?: readonly number[];
  /** 256 MiB and 30 s by default. */
  readonly cache?: Partial<CacheBounds>;
  /** Milliseconds for which a publisher may be silent on a FETCH of the relay's: 2000 by default. */
  readonly fetchTimeout?: number;
  /** How every session is shaped. By default with the shipped profile `default`. */
  readonly profile?: ShapeProfile;
  /** The shipped profiles that a client may pick with `?profile=`. None by default. */
  readonly clientProfiles?: readonly string[];
  /** QUIC's congestion controller. */
  readonly congestion?: Congestion;
}
