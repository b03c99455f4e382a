/** A trace as one HTML page that loads nothing. */

import uplotStyle from "uplot/dist/uPlot.min.css" with { type: "text" };
import uplot from "uplot/dist/uPlot.iife.min.js" with { type: "text" };
import { escapeControls } from "../../escape.ts";
import type { Analysis } from "./analysis.ts";
import script from "./page/plots.js" with { type: "text" };
import style from "./page/style.css" with { type: "text" };
import markup from "./page/timeline.html" with { type: "text" };
import { sessionSection, trackSection, trackTitle } from "./report.ts";
import type { Timeline } from "./timeline.ts";
import type { TrackFigures } from "./track_figures.ts";

/** How many tracks a page shows. Those that dropped most come first, and then those that carried most. */
const MAX_TRACKS = 100;

/** The page. Whatever a peer chose is in one block of JSON, from which the script makes text nodes. */
export function timelinePage(analysis: Analysis, timeline: Timeline): string {
  const summary = analysis.summary();
  const carried = ({ sent, received }: TrackFigures) => sent.bytes + received.bytes;
  const tracks = analysis.tracks.all
    .sort((a, b) => b.dropped.objects - a.dropped.objects || carried(b) - carried(a));
  const data = {
    session: sessionSection(summary),
    problems: summary.problems,
    duration: summary.duration,
    step: timeline.step,
    trackCount: tracks.length,
    tracks: tracks.slice(0, MAX_TRACKS).map((track) => ({
      ...trackSection(track.summary()),
      intervals: [...timeline.of(track) ?? []].map((
        [index, { received, sent, drops, hold, holdCause, dropCauses }],
      ) => [index, received, sent, drops, hold, holdCause, ...dropCauses]),
    })),
    messageCount: analysis.messageCount,
    messages: analysis.messages.map(({ track, ...rest }) => ({ ...rest, track: track && trackTitle(track) })),
  };
  const json = JSON.stringify(data, (_, value) => typeof value === "string" ? escapeControls(value) : value);
  const parts = {
    style: `<style>${uplotStyle}${style}</style>`,
    scripts: `<script type="application/json" id="trace">${json.replaceAll("<", "\\u003c")}</script>` +
      `<script>${uplot}</script><script type="module">${script}</script>`,
  };
  return markup.replace(/<!-- (style|scripts) -->/g, (_, name: keyof typeof parts) => parts[name]);
}
