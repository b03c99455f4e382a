/** The page at `/`. Its files are imported, so that a bundle or a compiled program carries them. */

import { fileRoute } from "./file_route.ts";
import api from "./page/api.js" with { type: "text" };
import dial from "./page/dial.js" with { type: "text" };
import dom from "./page/dom.js" with { type: "text" };
import engine from "./page/engine.js" with { type: "text" };
import figures from "./page/figures.js" with { type: "text" };
import icon from "./page/icon.svg" with { type: "text" };
import index from "./page/index.html" with { type: "text" };
import liveEdge from "./page/live_edge.js" with { type: "text" };
import main from "./page/main.js" with { type: "text" };
import picker from "./page/picker.js" with { type: "text" };
import player from "./page/player.js" with { type: "text" };
import plots from "./page/plots.js" with { type: "text" };
import shakaQmux from "./page/shaka_qmux.js" with { type: "text" };
import style from "./page/style.css" with { type: "text" };
import tables from "./page/tables.js" with { type: "text" };
import target from "./page/target.js" with { type: "text" };
import watchStyle from "./player/watch.css" with { type: "text" };
import watch from "./player/watch.html" with { type: "text" };
import { QMUX_FILES, qmuxFile } from "./qmux_files.ts";
import type { Route } from "./router.ts";
import { type ScriptName, scriptText } from "./scripts.ts";

/** A file's text, or a way to load one that a relay with no visitors should not hold in memory. */
type Source = string | (() => Promise<{ default: string }>);

const FILES: Record<string, Source> = {
  "api.js": api,
  "dial.js": dial,
  "dom.js": dom,
  "engine.js": engine,
  "figures.js": figures,
  "icon.svg": icon,
  "live_edge.js": liveEdge,
  "main.js": main,
  "picker.js": picker,
  "player.js": player,
  "plots.js": plots,
  "shaka_qmux.js": shakaQmux,
  "style.css": style,
  "tables.js": tables,
  "target.js": target,
  "shaka.js": () => import("shaka-player/dist/shaka-player.experimental.js", { with: { type: "text" } }),
  "uplot.js": () => import("uplot/dist/uPlot.iife.min.js", { with: { type: "text" } }),
  "uplot.css": () => import("uplot/dist/uPlot.min.css", { with: { type: "text" } }),
  ...Object.fromEntries(
    QMUX_FILES.map((name) => [`qmux/${name}`, async () => ({ default: await qmuxFile(name) })]),
  ),
};

/** What a page of the relay may load. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "media-src blob:",
  // WebTransport needs a broad source: a policy cannot name an IPv6 address, and the UDP port may change.
  // The WebSocket goes to the page's own origin, which 'self' covers.
  "connect-src 'self' https:",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const FRAMEABLE = { "content-security-policy": POLICY };
const UNFRAMEABLE = { "content-security-policy": `${POLICY}; frame-ancestors 'none'` };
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

/** The routes of the page and of everything that it loads. They need no token. */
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
    ...playerRoutes(),
  ];
}
