/** The relay's routes within an application's own `Deno.serve`. */

import * as z from "@zod/mini";
import { getLogger } from "@logtape/logtape";
import { checked, OptionError } from "../option_error.ts";
import { callable, strict, SWITCH, textParsedBy } from "../schema.ts";
import type { AcceptOptions } from "../transport/websocket/server.ts";
import { offersMoqt, type RequestUpgrade, upgradeRequest } from "../transport/websocket/upgrade.ts";
import { crossOriginRefusal, matcher, refusal, type Route, tokenRefusal } from "../web/mod.ts";
import type { Networks } from "./networks.ts";
import { clientBehind } from "./proxies.ts";

const log = getLogger(["sluice", "web"]);

/** What to mount, and where. */
export interface HandlerOptions {
  /** The path to mount under, such as `/moq`. It is no part of a session's path. By default the root. */
  readonly prefix?: string;
  /**
   * Lets a request use `/api` and `/metrics` by returning true, as the relay's `adminToken` also does. With neither,
   * those routes are not mounted.
   */
  readonly admin?: (request: Request) => boolean | Promise<boolean>;
  /** Whether to serve the relay's own page at `/`, which cannot be under a prefix. Off by default. */
  readonly page?: boolean;
}

/** Takes the arguments of a `Deno.serve` handler. Returns `undefined`, at once, if the request is not the relay's. */
export type RelayHandler = (
  request: Request,
  info: { readonly remoteAddr: { readonly transport: string; readonly hostname?: string } },
) => Response | Promise<Response> | undefined;

/** What a relay has to mount. */
export interface Mountable {
  readonly open: readonly Route[];
  readonly page: readonly Route[];
  readonly admin: readonly Route[];
  readonly webSockets: AcceptOptions;
  readonly proxies: Networks;
  adminToken(): string | undefined;
  /** Whether new sessions are taken. */
  accepts(): boolean;
}

const OPTIONS = z.partial(strict({
  prefix: textParsedBy((text) => {
    if (!/^(\/[^?#]*)?$/.test(text)) throw new RangeError("write a path, such as /moq");
    return new URL(`https://localhost${text}`).pathname.replace(/\/+$/, "");
  }),
  admin: callable<HandlerOptions["admin"]>(),
  page: SWITCH,
}));

/** Makes a handler. Throws an OptionError if an option is wrong. */
export function mount(relay: Mountable, options: HandlerOptions): RelayHandler {
  const { prefix = "", admin, page } = checked(OPTIONS, options);
  if (page && prefix) throw new OptionError(["page: it cannot be under a `prefix`"]);
  const routesOf = matcher([...relay.open, ...page ? relay.page : [], ...relay.admin]);

  /** The relay cannot tell who reaches the application's port, so loopback earns no trust here. */
  async function adminRefusal(request: Request): Promise<Response | undefined> {
    const foreign = crossOriginRefusal(request);
    if (foreign) return foreign;
    const token = relay.adminToken();
    const refused = token === undefined
      ? refusal(403, "this is for the operator")
      : tokenRefusal(request, token);
    return refused && await admin?.(request) !== true ? refused : undefined;
  }

  return (request, info) => {
    const url = URL.parse(request.url);
    if (!url || !`${url.pathname}/`.startsWith(`${prefix}/`)) return undefined;
    const path = url.pathname.slice(prefix.length) || "/";
    if (offersMoqt(request)) {
      if (!info?.remoteAddr) throw new TypeError("pass the relay's handler both arguments of Deno.serve's");
      const socket = { peer: info.remoteAddr.hostname ?? "", secure: url.protocol === "https:" };
      return upgrade(relay, { request, prefix, path: path + url.search, ...socket });
    }
    const { route, params } = routesOf(path).find(({ methods }) => methods.includes(request.method)) ?? {};
    if (!route || !params) return undefined;
    const isGuarded = relay.admin.includes(route);
    if (isGuarded && !admin && relay.adminToken() === undefined) return undefined;
    return safely(async () =>
      (isGuarded ? await adminRefusal(request) : undefined) ?? route.handle(request, params)
    );
  };
}

function upgrade(relay: Mountable, { request, path, prefix, ...socket }: RequestUpgrade): Response {
  if (!relay.accepts()) {
    relay.webSockets.meter?.refuse("draining");
    return refusal(503, "draining");
  }
  const client = clientBehind(socket, {
    forwardedFor: request.headers.get("x-forwarded-for") ?? undefined,
    forwardedProto: request.headers.get("x-forwarded-proto") ?? undefined,
  }, relay.proxies);
  return upgradeRequest({ request, path, prefix, ...client }, relay.webSockets);
}

function safely(answer: () => Promise<Response>): Promise<Response> {
  return answer().catch((error) => {
    log.error("An HTTP request failed: {error}", { error });
    return refusal(500, "internal error");
  });
}
