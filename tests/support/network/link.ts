/** A pair of connections joined by a model of QUIC, with no sockets and no time of its own. */

import type { Clock } from "../../../lib/clock.ts";
import type { Connection } from "../../../lib/transport/connection.ts";
import { type LinkSettings, MemoryConnection } from "./connection.ts";
import { Path } from "./path.ts";

/** Options of {@linkcode memoryLink}. */
export interface MemoryLinkOptions extends Partial<LinkSettings> {
  /** What differs at the client's end, as when Deno's QUIC dials a port that quinn serves. */
  readonly dialler?: Partial<Pick<LinkSettings, "resets" | "acknowledges">>;
  /** Bytes a second in each direction. Default unlimited. */
  readonly rate?: number;
  /** One-way delay in milliseconds. Default 1. */
  readonly delay?: number;
}

/** A link that Deno's QUIC has dialled to a port that quinn serves. */
export const TO_QUINN: MemoryLinkOptions = {
  resets: true,
  acknowledges: true,
  dialler: { resets: false, acknowledges: false },
};

/** Both ends of a link, and the conditions between them. */
export interface MemoryLink {
  readonly client: Connection;
  readonly server: Connection;
  /** Bytes a second in each direction. At 0 no data moves, but resets, stops, credit and close still do. */
  rate: number;
  /** One-way delay in milliseconds. Lowering it reorders nothing. */
  delay: number;
  /** While false, neither end gets credit back for the streams that its peer has finished with. */
  returnsCredit: boolean;
  /** Silences both ends. Each notices 5 s later, with a `CloseInfo` that has no code. */
  sever(): void;
}

/**
 * Joins two connections. Writes are accepted up to the stream window and the connection buffer. They leave
 * at `rate`, datagrams first and then streams by send order, and arrive `delay` later. No packet is lost.
 */
export function memoryLink(clock: Clock, options: MemoryLinkOptions = {}): MemoryLink {
  const settings: LinkSettings = {
    protocol: options.protocol ?? "moqt-22",
    resets: options.resets ?? true,
    acknowledges: options.acknowledges ?? false,
    receipts: options.receipts ?? false,
    maxStreams: options.maxStreams ?? 1000,
    streamWindow: options.streamWindow ?? 1_250_000,
    connectionBuffer: options.connectionBuffer ?? 10_000_000,
    maxDatagramSize: options.maxDatagramSize ?? 1200,
    slice: options.slice ?? Infinity,
  };
  const conditions = { rate: options.rate ?? Infinity, delay: options.delay ?? 1 };
  const up = new Path(clock, conditions);
  const down = new Path(clock, conditions);
  const client = new MemoryConnection(clock, { ...settings, ...options.dialler }, { out: up, in: down });
  const server = new MemoryConnection(clock, settings, { out: down, in: up });
  client.join(server);

  return {
    client,
    server,
    get rate() {
      return up.rate;
    },
    set rate(rate) {
      up.rate = down.rate = rate;
    },
    get delay() {
      return up.delay;
    },
    set delay(delay) {
      up.delay = down.delay = delay;
    },
    get returnsCredit() {
      return client.credit.uni.returns;
    },
    set returnsCredit(returns) {
      for (const { credit } of [client, server]) credit.uni.returns = credit.bidi.returns = returns;
    },
    sever() {
      client.sever();
      server.sever();
    },
  };
}
