/** Serving a text file that never changes while the relay runs. */

import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { getLogger } from "@logtape/logtape";
import { messageOf } from "../transport/log.ts";
import { refusal, type Route } from "./router.ts";

const log = getLogger(["sluice", "web"]);

const TYPES: Record<string, string> = {
  css: "text/css",
  html: "text/html",
  js: "text/javascript",
  svg: "image/svg+xml",
};

/** A file is sent in pieces of this size, so that a slow reader holds one piece and no copy of the file. */
const PIECE_BYTES = 64 * 1024;

/** After a file could not be loaded, requests for it fail for this long before it is tried again. */
const RETRY_MS = 10_000;

/** A file, whose extension gives its type. */
export interface File {
  readonly name: string;
  /** Its text, or a way to load one that a relay with no visitors should not hold in memory. */
  readonly source: string | (() => Promise<string>);
  readonly headers: Readonly<Record<string, string>>;
}

interface Content {
  readonly etag: string;
  readonly plain: Uint8Array;
  readonly zipped: Uint8Array;
}

/** The route of a file. It needs no token. */
export function fileRoute(path: string, file: File): Route {
  let loading: Promise<Content | undefined> | undefined;
  let failedAt = Infinity;
  return {
    method: "GET",
    path,
    async handle(request) {
      if (performance.now() - failedAt > RETRY_MS) [loading, failedAt] = [undefined, Infinity];
      const content = await (loading ??= load(file).catch((error) => {
        failedAt = performance.now();
        return void log.error("Cannot serve {path}: {cause}", { path, cause: messageOf(error) });
      }));
      if (!content) return refusal(503, `${path} could not be made: the relay's log says why`);
      return respond(request, file, content);
    },
  };
}

async function load({ source }: File): Promise<Content> {
  const plain = new TextEncoder().encode(typeof source === "string" ? source : await source());
  const etag = `W/"${createHash("sha256").update(plain).digest("base64url")}"`;
  return { etag, plain, zipped: await promisify(gzip)(plain) };
}

function respond(request: Request, file: File, { etag, plain, zipped }: Content): Response {
  const headers = new Headers({
    etag,
    "cache-control": "no-cache",
    "content-type": `${TYPES[file.name.split(".").pop()!]}; charset=utf-8`,
    // A page's URL may hold a token.
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    vary: "accept-encoding",
    ...file.headers,
  });
  if (request.headers.get("if-none-match") === etag) return new Response(null, { status: 304, headers });
  const zips = /\bgzip\b(?!;\s*q=0(\.0*)?\s*(,|$))/.test(request.headers.get("accept-encoding") ?? "");
  const bytes = zips && plain.length > PIECE_BYTES ? zipped : plain;
  if (bytes === zipped) headers.set("content-encoding", "gzip");
  headers.set("content-length", String(bytes.length));
  return new Response(ReadableStream.from(piecesOf(bytes)), { headers });
}

function* piecesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    yield bytes.subarray(start, start + PIECE_BYTES);
  }
}
