/** The page at `/`. Its files are imported, so that a bundle or a compiled program carries them. */

import { createHash } from "node:crypto";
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
import { QMUX_FILES, qmuxFile } from "./qmux_files.ts";
import type { Route } from "./router.ts";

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

const TYPES: Record<string, string> = {
  css: "text/css",
  html: "text/html",
  js: "text/javascript",
  svg: "image/svg+xml",
};

/** A file is sent in pieces of this size, so that a slow reader holds one piece and no copy of the file. */
const PIECE_BYTES = 64 * 1024;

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
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

/** The routes of the page and of everything that it loads. They need no token. */
export function pageRoutes(): Route[] {
  const route = (path: string, name: string, source: Source): Route => {
    let etag: string | undefined;
    let bytes: Uint8Array | undefined;
    return {
      method: "GET",
      path,
      async handle(request) {
        const text = typeof source === "string" ? source : (await source()).default;
        etag ??= `W/"${createHash("sha256").update(text).digest("base64url")}"`;
        const headers = {
          etag,
          "cache-control": "no-cache",
          "content-type": `${TYPES[name.split(".").pop()!]}; charset=utf-8`,
          "content-security-policy": POLICY,
          // The page's URL may hold a token.
          "referrer-policy": "no-referrer",
          "x-content-type-options": "nosniff",
        };
        if (request.headers.get("if-none-match") === etag) {
          return new Response(null, { status: 304, headers });
        }
        bytes ??= new TextEncoder().encode(text);
        return new Response(ReadableStream.from(piecesOf(bytes)), {
          headers: { ...headers, "content-length": String(bytes.length) },
        });
      },
    };
  };
  return [
    route("/", "index.html", index),
    ...Object.entries(FILES).map(([name, source]) => route(`/page/${name}`, name, source)),
  ];
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    yield bytes.subarray(start, start + PIECE_BYTES);
  }
}
