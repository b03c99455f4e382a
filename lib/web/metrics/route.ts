/** `/metrics`. */

import process from "node:process";
import type { Metric, Registry } from "prom-client";
import type { EventCounts } from "../events/feed.ts";
import { type Route, UNCACHED } from "../router.ts";
import { type Family, family, sumFamilies } from "./family.ts";

/** What the metrics are read from. */
export interface MetricSources {
  readonly cluster: { readonly nodes: readonly unknown[]; readonly connected: boolean };
  readonly events?: EventCounts;
  /** The families of all the threads, which are added up. */
  threads(): Promise<Family[]>;
  /** How many tracks have a publisher. One track may be on several threads. */
  liveTracks(): Promise<number>;
  udpDrops(): number | undefined;
  certificateExpiry(): Date;
}

/** The route of `/metrics`, which the caller must restrict to the operator. */
export function metricsRoute(sources: MetricSources): Route {
  return { method: "GET", path: "/metrics", handle: () => scrape(sources) };
}

async function scrape(sources: MetricSources): Promise<Response> {
  // The library is loaded on demand, since a relay that is never scraped does not need it.
  const registry: Registry = new (await import("prom-client")).Registry();
  const [threads, tracks] = await Promise.all([sources.threads(), sources.liveTracks()]);
  const families = [
    ...sumFamilies(threads),
    family("sluice_tracks", "Tracks that have a publisher", tracks),
    ...sources.events ? eventsOf(sources.events) : [],
    ...machineOf(sources),
  ];
  for (const family of families) {
    registry.registerMetric({ ...family, get: () => family } as unknown as Metric);
  }
  return new Response(await registry.metrics(), {
    headers: { ...UNCACHED, "content-type": registry.contentType },
  });
}

function machineOf({ cluster: { nodes, connected }, udpDrops, certificateExpiry }: MetricSources): Family[] {
  const { user, system } = process.cpuUsage();
  const expiry = certificateExpiry().getTime() / 1000;
  return [
    family("sluice_cluster_nodes", "Nodes in the directory, this one included", nodes.length + 1),
    family("sluice_directory_up", "Whether the directory can be used", Number(connected)),
    family("sluice_udp_drops_total", "Packets that found the UDP receive buffer full", udpDrops() ?? []),
    family("sluice_certificate_expiry_timestamp_seconds", "When the certificate expires", expiry),
    family("process_cpu_seconds_total", "User and system CPU time", (user + system) / 1e6),
    family("process_resident_memory_bytes", "Resident memory", Deno.memoryUsage().rss),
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
