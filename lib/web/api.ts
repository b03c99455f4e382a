/** The routes under /api, which show what the relay is doing and reshape its sessions. */

import { text as textOf } from "node:stream/consumers";
import { type Hub, viewBroadcasts, viewSession, viewTracks } from "../hub/mod.ts";
import {
  parseProfile,
  PROFILE_DESCRIPTIONS,
  ProfileError,
  type ShapeProfile,
  SHIPPED_PROFILES,
  shippedProfile,
} from "../shape/mod.ts";
import { VERSION } from "../version.ts";
import { refusal, type Route, UNCACHED } from "./router.ts";

/** The longest profile that a request may carry. */
const MAX_PROFILE_BYTES = 64 * 1024;

/** The routes under /api. They must be guarded. */
export function apiRoutes(hub: Hub): Route[] {
  const view = (path: string, read: () => unknown): Route => ({
    method: "GET",
    path,
    handle: () => json(read()),
  });
  return [
    view("/api/relay", () => ({
      version: VERSION,
      profiles: SHIPPED_PROFILES,
      descriptions: PROFILE_DESCRIPTIONS,
      cache: { bytes: hub.cache.bytes, size: hub.cache.bounds.size },
    })),
    view("/api/sessions", () => [...hub.peers].map(viewSession)),
    view("/api/tracks", () => viewTracks(hub)),
    view("/api/broadcasts", () => viewBroadcasts(hub)),
    {
      method: "PUT",
      path: "/api/sessions/:id/profile",
      handle: (request, { id }) => reshape(hub, id, request),
    },
  ];
}

async function reshape(hub: Hub, id: string | undefined, request: Request): Promise<Response> {
  let profile;
  try {
    profile = profileIn(await bodyOf(request));
  } catch (error) {
    if (error instanceof TooLong) return refusal(413, `a profile may have ${MAX_PROFILE_BYTES} bytes`);
    if (!(error instanceof ProfileError || error instanceof RangeError || error instanceof SyntaxError)) {
      throw error;
    }
    return refusal(400, error.message);
  }
  const peer = hub.peers.values().find(({ session }) => String(session.id) === id);
  if (!peer) return refusal(404, "no session has that ID");
  peer.reshape(profile);
  peer.session.log.info("reshaped with the profile {profile}", { profile: profile.name });
  return json(viewSession(peer));
}

/** A body's format is told from its text, since curl and fetch send a misleading Content-Type by default. */
function profileIn(body: string): ShapeProfile {
  const text = body.trim();
  if (/^[\w-]*$/.test(text)) return shippedProfile(text);
  if (!/^[{"]/.test(text)) return parseProfile(body, { name: "custom" });
  const value = JSON.parse(text);
  const name = value.profile ?? value;
  if (typeof name !== "string") throw new RangeError('write {"profile": NAME}');
  return shippedProfile(name);
}

class TooLong extends Error {}

function bodyOf({ body }: Request): Promise<string> {
  return textOf(async function* () {
    let bytes = 0;
    for await (const chunk of body ?? []) {
      if ((bytes += chunk.length) > MAX_PROFILE_BYTES) throw new TooLong();
      yield chunk;
    }
  }());
}

function json(value: unknown): Response {
  return Response.json(value, { headers: UNCACHED });
}
