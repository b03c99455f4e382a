// @ts-check
/** The tables of sessions and tracks. */

import { byId, element, write } from "./dom.js";
import { formatLoss, formatRate, formatRoundTrip, formatSize } from "./figures.js";
import { fromSafe, legible, pathText, transportName } from "./names.js";
import { LABEL } from "./target.js";

/** @import { SessionView, TrackView } from "../../hub/overview.ts" */
/** @import { Engine } from "../../transport/engine.ts" */
/** @import { Meter } from "./figures.js" */

/**
 * @template Row
 * @typedef {Record<string, (row: Row) => string | number>} Columns
 */

const MAX_ROWS = 200;

/**
 * What only the quinn engine knows, and not of sessions over WebSocket.
 * @type {Columns<SessionView>}
 */
const NETWORK_COLUMNS = {
  "Round trip": ({ network }) => network ? formatRoundTrip(network.roundTrip) : "–",
  Loss: ({ network }) => network ? formatLoss(network) : "–",
};

/**
 * Rewrites the cells in place, so that scrolling and selection survive. A row with a `key` keeps its element, so that
 * a button that is being pressed, or has the focus, never comes to stand for another row.
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {object} layout
 * @param {Columns<Row>} layout.words
 * @param {Columns<Row>} layout.numbers
 * @param {(row: Row) => boolean} [layout.own]
 * @param {(row: Row) => number} [layout.key]
 * @param {(row: Row) => HTMLElement} [layout.action] Makes the control at the end of a row.
 */
function fill(id, rows, { words, numbers, own, key, action }) {
  const table = /** @type {HTMLTableElement} */ (byId(id));
  const columns = Object.entries({ ...words, ...numbers });
  /**
   * @param {"th" | "td"} tag
   * @param {Node | string} [control]
   */
  const line = (tag, control) =>
    element(
      "tr",
      {},
      ...columns.map(([title]) =>
        element(tag, { className: title in numbers ? "number" : "" }, tag === "th" ? title : "")
      ),
      ...control ? [element(tag, { className: "action" }, control)] : [],
    );
  // A relay that restarts on another engine has other columns.
  const titles = columns.map(([title]) => title).join();
  if (table.dataset.titles !== titles) {
    table.dataset.titles = titles;
    table.replaceChildren(
      element("caption", { className: "quiet" }),
      element("thead", {}, line("th", action && "Action")),
    );
  }
  const body = table.tBodies[0] ?? table.createTBody();
  const shown = rows.slice(0, MAX_ROWS);
  const keys = shown.map((row, index) => String(key?.(row) ?? index));
  const lines = new Map([...body.rows].map((each) => [each.dataset.key ?? "", each]));
  for (const [name, each] of lines) if (!keys.includes(name)) each.remove();
  shown.forEach((row, index) => {
    const each = lines.get(keys[index] ?? "") ?? line("td", action?.(row));
    each.dataset.key = keys[index];
    if (body.rows[index] !== each) body.insertBefore(each, body.rows[index] ?? null);
    const { cells, classList } = each;
    classList.toggle("own", own?.(row) ?? false);
    columns.forEach(([, read], column) => write(/** @type {Element} */ (cells[column]), `${read(row)}`));
  });
  const caption = table.createCaption();
  caption.hidden = rows.length > 0 && rows.length <= MAX_ROWS;
  write(caption, rows.length > 0 ? `And ${rows.length - shown.length} more` : `No ${id}`);
}

/**
 * @param {SessionView[]} sessions
 * @param {object} context
 * @param {Meter} context.meter
 * @param {Engine} context.engine
 * @param {(id: number) => void} context.close
 */
export function showSessions(sessions, { meter, engine, close }) {
  const own = (/** @type {SessionView} */ { label }) => label === LABEL;
  fill("sessions", [...sessions.filter(own), ...sessions.filter((each) => !own(each))], {
    own,
    key: ({ id }) => id,
    action: ({ id }) => closeButton(id, close),
    words: {
      ID: ({ id }) => id,
      Client: (session) =>
        own(session) ? "This page" : legible(session.label ?? session.implementation ?? "–"),
      Subject: ({ subject }) => legible(subject ?? "–"),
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
      ...engine === "quinn" ? NETWORK_COLUMNS : {},
    },
  });
}

/**
 * @param {number} id
 * @param {(id: number) => void} close
 */
function closeButton(id, close) {
  const button = element("button", { ariaLabel: `Close session ${id}` }, "Close");
  button.addEventListener("click", () => close(id));
  return button;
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
