/** The pages at `/`, `/watch` and `/publish`. Their files are imported, so that a bundle or a compiled program carries them. */

import { fileRoute } from "./file_route.ts";
import api from "./page/api.js" with { type: "text" };
import broadcasts from "./page/broadcasts.js" with { type: "text" };
import claims from "./page/claims.js" with { type: "text" };
import command from "./page/command.js" with { type: "text" };
import dom from "./page/dom.js" with { type: "text" };
import figures from "./page/figures.js" with { type: "text" };
import icon from "./page/icon.svg" with { type: "text" };
import index from "./page/index.html" with { type: "text" };
import main from "./page/main.js" with { type: "text" };
import names from "./page/names.js" with { type: "text" };
import picker from "./page/picker.js" with { type: "text" };
import plots from "./page/plots.js" with { type: "text" };
import style from "./page/style.css" with { type: "text" };
import tables from "./page/tables.js" with { type: "text" };
import target from "./page/target.js" with { type: "text" };
import viewing from "./page/viewing.js" with { type: "text" };
import watchStyle from "./player/watch.css" with { type: "text" };
import watch from "./player/watch.html" with { type: "text" };
import publishStyle from "./publish/publish.css" with { type: "text" };
import publish from "./publish/publish.html" with { type: "text" };
import type { Route } from "./router.ts";
import { type ScriptName, scriptText } from "./scripts.ts";

/** A file's text, or a way to load one that a relay with no visitors should not hold in memory. */
type Source = string | (() => Promise<{ default: string }>);

const FILES: Record<string, Source> = {
  "api.js": api,
  "broadcasts.js": broadcasts,
  "claims.js": claims,
  "command.js": command,
  "dom.js": dom,
  "figures.js": figures,
  "icon.svg": icon,
  "main.js": main,
  "names.js": names,
  "picker.js": picker,
  "plots.js": plots,
  "publish.css": publishStyle,
  "style.css": style,
  "tables.js": tables,
  "target.js": target,
  "viewing.js": viewing,
  "uplot.js": () => import("uplot/dist/uPlot.iife.min.js", { with: { type: "text" } }),
  "uplot.css": () => import("uplot/dist/uPlot.min.css", { with: { type: "text" } }),
};

/** What a page of the relay may load. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  // WebTransport needs a broad source: a policy cannot name an IPv6 address, and the UDP port may change.
  // The WebSocket goes to the page's own origin, which 'self' covers.
  "connect-src 'self' https:",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const FRAMEABLE = { "content-security-policy": POLICY };
const UNFRAMEABLE = { "content-security-policy": `${POLICY}; frame-ancestors 'none'` };
/** The encoder of `/publish` makes its workers from blobs. */
const WITH_WORKERS = { "content-security-policy": `${POLICY}; worker-src blob:; frame-ancestors 'none'` };
const FOR_ANY_ORIGIN = { "access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin" };

/** The routes of the player, which a page of any origin may load. They need no token. */
function playerRoutes(): Route[] {
  const script = (path: string, name: ScriptName) =>
    fileRoute(path, { name, source: () => scriptText(name), headers: FOR_ANY_ORIGIN });
  return [
    script("/player.js", "player.js"),
    script("/player/speaker.js", "speaker.js"),
    fileRoute("/watch", { name: "watch.html", source: watch, headers: FRAMEABLE }),
    fileRoute("/player/watch.css", { name: "watch.css", source: watchStyle, headers: FRAMEABLE }),
  ];
}

/** The routes of the pages and of everything that they load. They need no token. */
export function pageRoutes(): Route[] {
  const route = (path: string, name: string, source: Source) =>
    fileRoute(path, {
      name,
      source: typeof source === "string" ? source : async () => (await source()).default,
      headers: UNFRAMEABLE,
    });
  return [
    route("/", "index.html", index),
    ...Object.entries(FILES).map(([name, source]) => route(`/page/${name}`, name, source)),
    fileRoute("/publish", { name: "publish.html", source: publish, headers: WITH_WORKERS }),
    fileRoute("/publish.js", {
      name: "publish.js",
      source: () => scriptText("publish.js"),
      headers: UNFRAMEABLE,
    }),
    ...playerRoutes(),
  ];
}
