/** The metrics that each thread has its own part of. Every label's values come from Sluice or from the operator's profiles. */

import type { Timer } from "../../clock.ts";
import type { Hub } from "../../hub/mod.ts";
import { Distribution, PROCESS_COUNTS } from "../../meter.ts";
import type { ClassStats } from "../../shape/mod.ts";
import { protocolsOf } from "../../wire/mod.ts";
import { type Family, family, histogram } from "./family.ts";

/** How often the event loop's delay is sampled. */
const SAMPLE_MS = 250;

const TRANSPORTS = ["quic", "webtransport", "websocket"] as const;

/** Reads one thread's hub and links, and samples its event loop. */
export class ThreadMetrics {
  readonly #hub: Hub;
  readonly #network: { readonly links: number };
  readonly #loopDelay = new Distribution();
  #sampling: Timer;

  constructor(hub: Hub, network: { readonly links: number }) {
    this.#hub = hub;
    this.#network = network;
    this.#sampling = this.#sample();
  }

  /** The figures as they stand. */
  read(): Family[] {
    return [
      ...trafficOf(this.#hub),
      ...shapingOf(this.#hub),
      family("sluice_threads", "Threads that serve sessions", 1),
      family("sluice_links", "Open links to other relays", this.#network.links),
      histogram("sluice_event_loop_delay_seconds", "How late a timer runs", this.#loopDelay),
      family(
        "sluice_log_dropped_lines_total",
        "Log lines that nobody read in time",
        PROCESS_COUNTS.droppedLogLines,
      ),
    ];
  }

  close(): void {
    this.#sampling.cancel();
  }

  #sample(): Timer {
    const { clock } = this.#hub;
    const due = clock.now() + SAMPLE_MS;
    return clock.after(SAMPLE_MS, () => {
      this.#loopDelay.add(Math.max(0, clock.now() - due));
      this.#sampling = this.#sample();
    });
  }
}

function trafficOf({ peers, cache, meter }: Hub): Family[] {
  const sum = <T>(items: Iterable<T>, count: (item: T) => number) =>
    [...items].reduce((n, item) => n + count(item), 0);
  const kinds = Map.groupBy(
    peers,
    ({ session: { connection } }) => connection.protocol + connection.kind,
  );
  const sessions = protocolsOf().flatMap((protocol) =>
    TRANSPORTS.map((transport) => ({
      labels: { draft: protocol.replace("moqt-", ""), transport },
      value: kinds.get(protocol + transport)?.length ?? 0,
    }))
  );
  // A relay that is not embedded has no such sessions, and so no series for them.
  const local = [...peers].filter(({ session }) => session.connection.kind === "memory");
  const inProcess = [...Map.groupBy(local, ({ session }) => session.draft)].map(([draft, { length }]) => ({
    labels: { draft, transport: "memory" },
    value: length,
  }));
  const refusals = [...meter.refusals].map(([cause, value]) => ({
    labels: { cause: cause.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) },
    value,
  }));
  return [
    family("sluice_sessions", "Open sessions", [...sessions, ...inProcess]),
    family(
      "sluice_subscriptions",
      "Subscriptions being served",
      sum(peers, (peer) => peer.subscriptions.served),
    ),
    family("sluice_queued_bytes", "What waits for all subscribers", sum(peers, ({ queued }) => queued)),
    family("sluice_cache_bytes", "What the cache holds, with overhead", cache.bytes),
    family("sluice_received_objects_total", "Objects from publishers", meter.received.objects),
    family("sluice_received_bytes_total", "Bytes of Objects from publishers", meter.received.bytes),
    family("sluice_cache_hits_total", "Fetched Objects that the cache held", meter.cache.hits),
    family("sluice_cache_misses_total", "Fetched Objects that had to be waited for", meter.cache.misses),
    family("sluice_upstream_fetches_total", "FETCHes sent to publishers", meter.upstreamFetches),
    family("sluice_takeovers_total", "Tracks that a publisher took over from another", meter.takeovers),
    family("sluice_track_restarts_total", "Tracks that started over as a new incarnation", meter.restarts),
    family("sluice_refusals_total", "Connections, sessions and requests refused or ended", refusals),
    histogram("sluice_transit_seconds", "From a live Object's arrival to its leaving", meter.transit),
  ];
}

function shapingOf({ stats }: Hub): Family[] {
  const rows = [...stats];
  const byClass = (name: string, help: string, read: (row: ClassStats) => number) =>
    family(name, help, rows.map(([name, row]) => ({ labels: { class: name }, value: read(row) })));
  return [
    ...(["objects", "bytes"] as const).flatMap((unit) => [
      family(
        `sluice_sent_${unit}_total`,
        `Sent to subscribers, in ${unit}`,
        rows.reduce((sum, [, row]) => sum + row.delivered[unit], 0),
      ),
      ...(["offered", "delivered", "dropped"] as const).map((fate) =>
        byClass(
          `sluice_shape_${fate}_${unit}_total`,
          `What was ${fate}, in ${unit}`,
          (row) => row[fate][unit],
        )
      ),
      byClass(`sluice_shape_queued_${unit}`, `What is queued, in ${unit}`, (row) => row.queued[unit]),
    ]),
    byClass("sluice_sheds_total", "Backlogs dropped to stay live", (row) => row.sheds),
    byClass("sluice_delivery_timeouts_total", "Streams ended by a delivery timeout", (row) => row.timeouts),
  ];
}
