/** `/metrics`. Every label's values come from Sluice or from the operator's profiles, never from a peer. */

import process from "node:process";
import type { Metric, Registry } from "prom-client";
import type { Timer } from "../clock.ts";
import type { Hub } from "../hub/mod.ts";
import { Distribution, PROCESS_COUNTS } from "../meter.ts";
import type { ClassStats } from "../shape/mod.ts";
import { protocolsOf } from "../wire/mod.ts";
import type { EventCounts } from "./events/feed.ts";
import { type Route, UNCACHED } from "./router.ts";

/** How often the event loop's delay is sampled. */
const SAMPLE_MS = 250;

const TRANSPORTS = ["quic", "webtransport", "websocket"] as const;

/** What the metrics need beside the hub. */
export interface MetricSources {
  readonly cluster: {
    readonly links: number;
    readonly nodes: readonly unknown[];
    readonly connected: boolean;
  };
  readonly events?: EventCounts;
  udpDrops(): number | undefined;
  certificateExpiry(): Date;
}

interface Sample {
  readonly value: number;
  readonly labels?: Record<string, string | number>;
  readonly metricName?: string;
}

/** A metric as prom-client's registry reads it. The counts live in the hub, which must not pay for labels. */
interface Family {
  readonly name: string;
  readonly type: "gauge" | "counter" | "histogram";
  readonly help: string;
  readonly values: readonly Sample[];
}

/** One relay's metrics. */
export class Metrics {
  /** The route of `/metrics`, which the caller must restrict to the operator. */
  readonly route: Route = { method: "GET", path: "/metrics", handle: () => this.#scrape() };
  readonly #hub: Hub;
  readonly #sources: MetricSources;
  readonly #loopDelay = new Distribution();
  #sampling: Timer;

  constructor(hub: Hub, sources: MetricSources) {
    this.#hub = hub;
    this.#sources = sources;
    this.#sampling = this.#sample();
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

  async #scrape(): Promise<Response> {
    // The library is loaded on demand, since a relay that is never scraped does not need it.
    const registry: Registry = new (await import("prom-client")).Registry();
    const { events } = this.#sources;
    const families = [
      trafficOf(this.#hub),
      shapingOf(this.#hub),
      events ? eventsOf(events) : [],
      this.#machine(),
    ];
    for (const family of families.flat()) {
      registry.registerMetric({ ...family, get: () => family } as unknown as Metric);
    }
    return new Response(await registry.metrics(), {
      headers: { ...UNCACHED, "content-type": registry.contentType },
    });
  }

  #machine(): Family[] {
    const { user, system } = process.cpuUsage();
    const drops = this.#sources.udpDrops();
    const expiry = this.#sources.certificateExpiry().getTime() / 1000;
    const { links, nodes, connected } = this.#sources.cluster;
    return [
      family("sluice_links", "Open links to other relays", links),
      family("sluice_cluster_nodes", "Nodes in the directory, this one included", nodes.length + 1),
      family("sluice_directory_up", "Whether the directory can be used", Number(connected)),
      histogram("sluice_event_loop_delay_seconds", "How late a timer runs", this.#loopDelay),
      family("sluice_udp_drops_total", "Packets that found the UDP receive buffer full", drops ?? []),
      family("sluice_certificate_expiry_timestamp_seconds", "When the certificate expires", expiry),
      family(
        "sluice_log_dropped_lines_total",
        "Log lines that nobody read in time",
        PROCESS_COUNTS.droppedLogLines,
      ),
      family("process_cpu_seconds_total", "User and system CPU time", (user + system) / 1e6),
      family("process_resident_memory_bytes", "Resident memory", Deno.memoryUsage().rss),
    ];
  }
}

function trafficOf({ peers, scopes, cache, meter }: Hub): Family[] {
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
  const tracks = [...scopes.values()].flatMap(({ tracks }) => [...tracks.values()]);
  return [
    family("sluice_sessions", "Open sessions", [...sessions, ...inProcess]),
    family(
      "sluice_subscriptions",
      "Subscriptions being served",
      sum(peers, (peer) => peer.subscriptions.served),
    ),
    family("sluice_tracks", "Tracks that have a publisher", sum(tracks, ({ live }) => Number(live))),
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

function eventsOf({ posted, dropped, queued, failedPosts, slowReaders }: EventCounts): Family[] {
  return [
    family("sluice_events_posted_total", "Events that the service has accepted", posted),
    family("sluice_events_dropped_total", "Events given up before the service accepted them", dropped),
    family("sluice_events_queued", "Events that wait to be posted", queued),
    family(
      "sluice_events_failed_posts_total",
      "Posts of events that were refused or not answered",
      failedPosts,
    ),
    family(
      "sluice_events_slow_readers_total",
      "Readers of /api/events cut off for falling behind",
      slowReaders,
    ),
  ];
}

/** A counter if its name ends in `_total`, and otherwise a gauge. */
function family(name: string, help: string, values: number | readonly Sample[]): Family {
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return { name, help, type, values: typeof values === "number" ? [{ value: values }] : values };
}

function histogram(name: string, help: string, { counts, sum }: Distribution): Family {
  const bounds = [...Distribution.BOUNDS.map((ms) => ms / 1000), "+Inf"];
  let total = 0;
  const buckets = bounds.map((le, index) => ({
    metricName: `${name}_bucket`,
    labels: { le },
    value: total += counts[index]!,
  }));
  const totals = [{ metricName: `${name}_sum`, value: sum / 1000 }, {
    metricName: `${name}_count`,
    value: total,
  }];
  return { name, help, type: "histogram", values: [...buckets, ...totals] };
}
