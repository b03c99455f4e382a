/** The routes under /api, which show what the relay is doing and act on its sessions. */

import { text as textOf } from "node:stream/consumers";
import { getLogger } from "@logtape/logtape";
import {
  parseProfile,
  PROFILE_DESCRIPTIONS,
  ProfileError,
  type ShapeProfile,
  SHIPPED_PROFILES,
  warningsOf,
} from "../shape/mod.ts";
import { VERSION } from "../version.ts";
import type { RelayControl } from "./control.ts";
import { MAX_ROUTE_BODY } from "./exchange.ts";
import { refusal, type Route, UNCACHED } from "./router.ts";

const log = getLogger(["sluice", "web"]);

/** A request that is answered with this status, and its message. */
class Refused extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

/** The routes under /api, but for the events. They must be guarded. */
export function apiRoutes(relay: RelayControl): Route[] {
  return [
    route("GET /api/relay", async () => ({
      version: VERSION,
      engine: relay.engine,
      profiles: SHIPPED_PROFILES,
      descriptions: PROFILE_DESCRIPTIONS,
      cache: await relay.cache(),
    })),
    route("GET /api/tracks", () => relay.tracks()),
    route("GET /api/broadcasts", () => relay.broadcasts()),
    route("GET /api/sessions", ({ url }) => {
      const subjects = new URL(url).searchParams.getAll("subject");
      return relay.sessions(subjects.length > 0 ? { subjects } : {});
    }),
    route("GET /api/sessions/:id", async (_request, id) => found((await relay.sessions({ id }))[0])),
    route("DELETE /api/sessions", (request) => {
      const query = queryOf(request, ["subject", "reason"]);
      const subjects = query.getAll("subject");
      if (subjects.length === 0 || subjects.includes("")) {
        throw new RangeError("say whose sessions to close, with ?subject=NAME");
      }
      return relay.close({ subjects }, query.get("reason") || undefined);
    }),
    route("DELETE /api/sessions/:id", async (request, id) => {
      const reason = queryOf(request, ["reason"]).get("reason") || undefined;
      return found((await relay.close({ id }, reason))[0]);
    }),
    route("POST /api/sessions/:id/goaway", async (request, id) => {
      const { sent, session } = found(await relay.goAway(id, await goAwayIn(request)));
      if (!sent) throw new Refused(409, "that session has been sent GOAWAY, and may get only one");
      return session;
    }),
    route("PUT /api/sessions/:id/profile", async (request, id) => {
      const profile = profileIn(await bodyOf(request));
      const session = found(await relay.reshape(id, profile));
      for (const warning of typeof profile === "string" ? [] : warningsOf(profile)) {
        log.warn("Part of the profile of session {session} has no effect: {warning}", {
          session: id,
          warning,
        });
      }
      log.info("Session {session} reshaped with the profile {profile}", {
        session: id,
        profile: session.profile,
      });
      return session;
    }),
  ];
}

/** A route that answers in JSON. An ID that is no number reaches `answer` as NaN, which no session has. */
function route(line: string, answer: (request: Request, id: number) => unknown): Route {
  const [method, path] = line.split(" ") as [string, string];
  async function handle(request: Request, { id = "" }: { id?: string }): Promise<Response> {
    try {
      const value = await answer(request, /^[1-9]\d*$/.test(id) ? Number(id) : NaN);
      return Response.json(value, { headers: UNCACHED });
    } catch (error) {
      if (error instanceof Refused) return refusal(error.status, error.message);
      if (error instanceof ProfileError || error instanceof RangeError || error instanceof SyntaxError) {
        return refusal(400, error.message);
      }
      throw error;
    }
  }
  return { method, path, handle };
}

function found<T>(value: T | undefined): T {
  if (value === undefined) throw new Refused(404, "no session has that ID");
  return value;
}

/** A parameter that was passed over could make a request close more than its sender meant. */
function queryOf({ url }: Request, known: readonly string[]): URLSearchParams {
  const { searchParams } = new URL(url);
  if (searchParams.keys().every((name) => known.includes(name))) return searchParams;
  throw new RangeError(`the query may have only ${known.join(" and ")}`);
}

async function goAwayIn(request: Request): Promise<object> {
  const text = (await bodyOf(request)).trim() || "{}";
  if (text.startsWith("{") && !new URL(request.url).search) return JSON.parse(text);
  throw new RangeError('send no query, and as the body nothing or {"uri": URL, "timeout": MILLISECONDS}');
}

/** A body's format is told from its text, since curl and fetch send a misleading Content-Type by default. */
function profileIn(body: string): ShapeProfile | string {
  const text = body.trim();
  // TOML that says anything has an equals sign or a table, and a profile may be named after any file.
  if (!/^[{"]/.test(text)) return /[=[#\n]/.test(text) ? parseProfile(body, { name: "custom" }) : text;
  const value = JSON.parse(text);
  const name = value.profile ?? value;
  if (typeof name !== "string") throw new RangeError('write {"profile": NAME}');
  return name;
}

function bodyOf({ body }: Request): Promise<string> {
  return textOf(async function* () {
    let bytes = 0;
    for await (const chunk of body ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_ROUTE_BODY) throw new Refused(413, `a body may have ${MAX_ROUTE_BODY} bytes`);
      yield chunk;
    }
  }());
}
