// @ts-check
/** The tables of sessions and tracks. */

import { byId, element, write } from "./dom.js";
import { formatRate, formatSize } from "./figures.js";
import { fromSafe, legible, pathText, transportName } from "./names.js";
import { LABEL } from "./target.js";

/** @import { SessionView, TrackView } from "../../hub/overview.ts" */
/** @import { Meter } from "./figures.js" */

/**
 * @template Row
 * @typedef {Record<string, (row: Row) => string | number>} Columns
 */

const MAX_ROWS = 200;

/**
 * Rewrites the cells in place, so that scrolling and selection survive.
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {{ words: Columns<Row>, numbers: Columns<Row>, own?: (row: Row) => boolean }} layout
 */
function fill(id, rows, { words, numbers, own }) {
  const table = /** @type {HTMLTableElement} */ (byId(id));
  const columns = Object.entries({ ...words, ...numbers });
  /** @param {"th" | "td"} tag */
  const line = (tag) =>
    element(
      "tr",
      {},
      ...columns.map(([title]) =>
        element(tag, { className: title in numbers ? "number" : "" }, tag === "th" ? title : "")
      ),
    );
  if (!table.tHead) {
    table.append(element("caption", { className: "quiet" }), element("thead", {}, line("th")));
  }
  const body = table.tBodies[0] ?? table.createTBody();
  const shown = rows.slice(0, MAX_ROWS);
  while (body.rows.length > shown.length) body.deleteRow(-1);
  shown.forEach((row, index) => {
    const { cells, classList } = body.rows[index] ?? body.appendChild(line("td"));
    classList.toggle("own", own?.(row) ?? false);
    columns.forEach(([, read], column) => write(/** @type {Element} */ (cells[column]), `${read(row)}`));
  });
  const caption = table.createCaption();
  caption.hidden = rows.length > 0 && rows.length <= MAX_ROWS;
  write(caption, rows.length > 0 ? `And ${rows.length - shown.length} more` : `No ${id}`);
}

/**
 * @param {SessionView[]} sessions
 * @param {Meter} meter
 */
export function showSessions(sessions, meter) {
  const own = (/** @type {SessionView} */ { label }) => label === LABEL;
  fill("sessions", [...sessions.filter(own), ...sessions.filter((each) => !own(each))], {
    own,
    words: {
      ID: ({ id }) => id,
      Client: (session) =>
        own(session) ? "This page" : legible(session.label ?? session.implementation ?? "–"),
      Address: ({ peer }) => peer,
      Path: ({ path }) => pathText(path),
      Transport: ({ transport }) => transportName(transport),
      Draft: ({ draft }) => draft,
      Profile: ({ profile }) => profile,
    },
    numbers: {
      Received: ({ id, received }) => formatRate(meter.rate(["received", id], received.bytes)),
      Sent: ({ id, sent }) => formatRate(meter.rate(["sent", id], sent.bytes)),
      "Queue delay": ({ queueDelay }) => `${queueDelay} ms`,
    },
  });
}

/**
 * @param {TrackView[]} tracks
 * @param {Meter} meter
 */
export function showTracks(tracks, meter) {
  fill("tracks", tracks, {
    words: {
      Namespace: ({ namespace }) => fromSafe(namespace),
      Track: ({ name }) => fromSafe(name, { isTrack: true }),
      Path: ({ path }) => pathText(path),
    },
    numbers: {
      Publishers: ({ publishers }) => publishers,
      Subscribers: ({ subscribers }) => subscribers,
      Largest: ({ largest }) => largest ?? "–",
      Received: ({ path, namespace, name, received }) =>
        formatRate(meter.rate(["track", path, namespace, name], received.bytes)),
      Cache: ({ cacheBytes }) => formatSize(cacheBytes),
    },
  });
}
