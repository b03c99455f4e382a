/** The player's sessions with a relay, and the catalog of its broadcast. */

import { Backoff } from "../../backoff.ts";
import type { TrackReader } from "../../client/api.ts";
import { Client } from "../../client/client.ts";
import { sleep, systemClock } from "../../clock.ts";
import { RequestError } from "../../wire/mod.ts";
import { type Destination, dialRelay, NoTransport } from "../browser/relay.ts";
import { CATALOGS, type Programme } from "./catalog.ts";
import { type Condition, WHY, whyClosed, whyRefused } from "./status.ts";

const BACKOFF = { shortest: 250, longest: 4000, jitter: true };

/** A session or a subscription that has lasted this long was no failure. */
const STEADY_MS = 5000;

/** How long the relay may hold the request for a catalog until the broadcast has a publisher. */
const WAIT_MS = 60_000;

/** A broadcast that has sent no catalog for this long is said not to be live. */
const NOTICE_MS = 1500;

/** How long a session that is being replaced stays open. */
const OVERLAP_MS = 2000;

/** What to tune in to. */
export interface Station extends Destination {
  readonly namespace: readonly string[];
  readonly token?: string;
}

/** Told what a {@linkcode Tuner} finds. */
export interface TunerListener {
  /** The broadcast offers this, on this session. */
  found(programme: Programme, client: Client): void;
  /** Nothing can play. */
  lost(why: Condition): void;
}

/** Keeps a session open for as long as that can help, and follows the broadcast's catalog on it. */
export class Tuner {
  readonly #station: Station;
  readonly #listener: TunerListener;
  readonly #stop = new AbortController();
  #client?: Client;
  /** Whether the broadcast has ever been found. */
  #seen = false;

  constructor(station: Station, listener: TunerListener) {
    this.#station = station;
    this.#listener = listener;
    this.#run().catch(reportError);
  }

  /** Tells nothing more. With `linger`, the session stays open for a moment, until another has taken over. */
  close({ linger = false } = {}): void {
    this.#stop.abort();
    const client = this.#client;
    systemClock.after(linger ? OVERLAP_MS : 0, () => client?.close());
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    for (const backoff = new Backoff(BACKOFF); !signal.aborted; backoff.count()) {
      await sleep(systemClock, backoff.pause(), signal);
      const began = performance.now();
      const why = await this.#session().catch((error) =>
        error instanceof NoTransport ? WHY.noTransport : WHY.unreachable
      );
      // After GOAWAY the old session plays on while no new one can be had.
      if (why && (why.state === "error" || !this.#client?.isOpen)) this.#lose(why);
      if (why?.state === "error") return;
      if (performance.now() - began > STEADY_MS) backoff.reset();
    }
  }

  /** Runs one session. It resolves with why that ended, or with nothing if the relay asked for another. */
  async #session(): Promise<Condition | undefined> {
    const { token } = this.#station;
    const { signal } = this.#stop;
    const connection = await dialRelay(this.#station, signal);
    // The player publishes nothing, and a Sluice relay asks nothing of a client that has announced nothing.
    const loadPublisher = () => Promise.reject(new Error("the player serves no requests"));
    const client = await Client.open(connection, { clock: systemClock, token, loadPublisher }).catch(
      () => {},
    );
    if (signal.aborted) return void client?.close();
    if (client) {
      this.#client = client;
      this.#follow(client);
      if (await Promise.race([client.goAway.then(() => true), client.closed.then(() => false)])) {
        return undefined;
      }
    }
    const { code } = await (client?.closed ?? connection.closed);
    const why = whyClosed(code, !!token) ?? WHY.unreachable;
    return why === WHY.badToken && this.#seen ? WHY.refused : why;
  }

  /** Follows the catalog, through every restart of its publisher, until the session is no longer the one in use. */
  async #follow(client: Client): Promise<void> {
    const { signal } = this.#stop;
    const current = () => !signal.aborted && client.isOpen && client === this.#client;
    for (const backoff = new Backoff(BACKOFF); current(); backoff.count()) {
      await sleep(systemClock, backoff.pause(), signal);
      const began = performance.now();
      const why = await this.#readCatalogs(client, current);
      if (current() && !client.goingAway) this.#lose(why);
      if (performance.now() - began > STEADY_MS) backoff.reset();
    }
    if (!signal.aborted) systemClock.after(OVERLAP_MS, () => client.close());
  }

  /** Asks for both kinds of catalog, and reads the one that comes first until it ends. */
  async #readCatalogs(client: Client, current: () => boolean): Promise<Condition> {
    const { namespace, token } = this.#station;
    const absent = () => this.#seen ? WHY.interrupted : WHY.notLive;
    const notice = systemClock.after(NOTICE_MS, () => current() && this.#lose(absent()));
    const over = Promise.withResolvers<Condition | undefined>();
    const readers = new Set<TrackReader>();
    let [chosen, done]: [string | undefined, boolean] = [undefined, false];
    const read = async (name: string) => {
      const reader = await client.subscribe(namespace, name, {
        start: "current-group",
        priority: 0,
        ordered: true,
        wait: WAIT_MS,
      });
      if (done) reader.cancel();
      readers.add(reader);
      for await (const { object, payload } of reader) {
        if ((chosen ??= name) !== name || !current()) break;
        notice.cancel();
        // The later Objects of a Group are changes to its first, which the next Group brings whole.
        if (object === 0) {
          this.#take(client, () => CATALOGS[name]!(JSON.parse(new TextDecoder().decode(payload))));
        }
      }
      if (chosen === name) over.resolve(undefined);
    };
    const attempts = Object.keys(CATALOGS).map((name) =>
      read(name).catch((error) => {
        const why = whyRefused(error instanceof RequestError ? error.code : undefined, !!token);
        if (why) over.resolve(why);
      })
    );
    const why = await Promise.race([over.promise, Promise.all(attempts).then(() => undefined)]);
    done = true;
    notice.cancel();
    for (const reader of readers) reader.cancel();
    return why ?? absent();
  }

  #take(client: Client, read: () => Programme): void {
    let programme;
    try {
      programme = read();
    } catch {
      return this.#lose(WHY.badCatalog);
    }
    this.#seen = true;
    this.#listener.found(programme, client);
  }

  #lose(why: Condition): void {
    if (!this.#stop.signal.aborted) this.#listener.lost(why);
  }
}
