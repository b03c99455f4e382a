/** A summary in words, for the terminal and for the page. */

import { escapeControls } from "../../escape.ts";
import type { Tally } from "../../shape/mod.ts";
import type { Summary } from "./analysis.ts";
import type { TrackSummary } from "./track_figures.ts";

/** A heading and its lines, each with a label. */
export interface Section {
  readonly heading: string;
  readonly rows: readonly (readonly [label: string, text: string])[];
}

const NUMBER = new Intl.NumberFormat("en");

/** The summary as `sluice trace` prints it. */
export function reportText(summary: Summary): string {
  const sections = [sessionSection(summary), ...summary.tracks.map(trackSection)].map((
    { heading, rows },
  ) => [heading, ...rows.map(([label, text]) => `  ${label.padEnd(10)} ${text}`)]);
  if (summary.tracks.length === 0) sections.push(["No tracks."]);
  if (!summary.complete) sections.push(["Incomplete", ...summary.problems.map((text) => `  ${text}`)]);
  return sections.map((lines) => lines.map(escapeControls).join("\n")).join("\n\n");
}

export function sessionSection({ session, duration, totals }: Summary): Section {
  const { peer, transport, draft } = session;
  const closer = totals?.owner && ` from the ${totals.owner === "local" ? "relay" : "peer"}`;
  return section(`Session ${session.session ?? "unknown"}`, {
    label: session.label,
    subject: session.subject,
    peer: peer && `${peer} over ${transport}, draft ${draft}`,
    path: session.path,
    profile: session.profile,
    started: session.started,
    duration: `${(duration / 1000).toFixed(1)} s`,
    ...totals && {
      ended: totals.close + (closer ?? ""),
      received: tally(totals.received),
      sent: tally(totals.sent),
      dropped: `${tally(totals.dropped)}; sheds ${totals.sheds}, timeouts ${totals.timeouts}`,
    },
  });
}

export function trackSection(track: TrackSummary): Section {
  const { received, sent, dropped, held } = track;
  const offered = sent.objects + dropped.objects;
  const share = `${Number((100 * dropped.objects / offered).toPrecision(3))}% of Objects`;
  const times = `median ${held.median} ms, 95th percentile ${held.p95} ms, longest ${held.max} ms`;
  const sends = offered > 0 || received.objects === 0;
  return section(`Track ${trackTitle(track)}`, {
    received: received.objects > 0 ? tally(received) : undefined,
    ...sends && {
      sent: tally(sent),
      held: held.objects > 0 ? `${objects(held.objects)}, ${times} ${causes(held.causes)}` : "none",
      dropped: dropped.objects > 0 ? `${tally(dropped)}, ${share} ${causes(dropped.causes)}` : "none",
    },
  });
}

export function trackTitle({ namespace, name }: Pick<TrackSummary, "namespace" | "name">): string {
  return namespace === null ? `of unknown name (${name})` : `${namespace} ${name}`;
}

function section(heading: string, rows: Record<string, string | undefined>): Section {
  return { heading, rows: Object.entries(rows).filter((row): row is [string, string] => !!row[1]) };
}

function objects(count: number): string {
  return `${NUMBER.format(count)} ${count === 1 ? "Object" : "Objects"}`;
}

function tally(counted: Tally): string {
  return `${objects(counted.objects)}, ${NUMBER.format(counted.bytes)} bytes`;
}

function causes(counts: Record<string, number>): string {
  return `(${Object.entries(counts).map(([cause, count]) => `${cause} ${NUMBER.format(count)}`).join("; ")})`;
}
