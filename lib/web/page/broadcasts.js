// @ts-check
/** The list of broadcasts to pick from. */

import { byId, element, show } from "./dom.js";
import { nameText, pathText } from "./names.js";
import { keyOf, linkTo } from "./target.js";

/** @import { BroadcastView } from "../../hub/overview.ts" */
/** @import { Target } from "./target.js" */

const MAX_LISTED = 200;

/**
 * The items by their keys. One that stays is never made anew or moved, since that would take the focus from it.
 * @type {Map<string, HTMLElement>}
 */
const items = new Map();

/**
 * @param {BroadcastView[]} broadcasts
 * @param {Target | undefined} playing It stays in the list while its publisher is away.
 */
export function showBroadcasts(broadcasts, playing) {
  const listed = [...broadcasts.slice(0, MAX_LISTED), ...playing ? [{ ...playing, namespace: "" }] : []];
  const wanted = new Map(listed.map((each) => [keyOf(each) + (each.fields ? "" : each.namespace), each]));
  for (const [key, item] of items) if (!wanted.has(key) && items.delete(key)) item.remove();
  for (const [key, broadcast] of wanted) {
    const item = items.get(key) ?? byId("broadcasts").appendChild(element("li", {}, chipOf(broadcast)));
    items.set(key, item);
    /** @type {Element} */ (item.firstChild).ariaCurrent = key === keyOf(playing) ? "true" : null;
  }
  show("listing", items.size > 0);
}

/** @param {BroadcastView} broadcast */
function chipOf({ path, namespace, fields }) {
  const name = (fields ? nameText(fields) : namespace) + (path === "/" ? "" : ` on ${pathText(path)}`);
  return fields?.length
    ? element("a", { className: "chip", href: linkTo({ path, fields }) }, name)
    : element("span", { className: "chip", title: "The player needs a name in UTF-8" }, name);
}
