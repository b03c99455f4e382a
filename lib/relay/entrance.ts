/** How a connection becomes one of the hub's sessions. */

import { getLogger } from "@logtape/logtape";
import { escapeControls } from "../escape.ts";
import type { Hub, PeerOptions } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import { type ShapeProfile, shippedProfile } from "../shape/mod.ts";
import type { CloseInfo, Connection } from "../transport/mod.ts";
import { CLOSE_CODES, codeName, SessionCode, SessionError } from "../wire/mod.ts";
import type { RelayOptions } from "./options.ts";

const log = getLogger(["sluice", "relay"]);

/** Characters of `?label=` beyond this are cut off. */
const MAX_LABEL = 64;

/** Decides on what terms each client is served, and logs its session's beginning and end. */
export class Entrance {
  readonly #hub: Hub;
  readonly #profile: ShapeProfile;
  readonly #choices: ReadonlyMap<string, ShapeProfile>;

  constructor(hub: Hub, { profile = shippedProfile("default"), clientProfiles = [] }: RelayOptions) {
    this.#hub = hub;
    this.#profile = profile;
    this.#choices = new Map(clientProfiles.map((name) => [name, shippedProfile(name)]));
  }

  /** Serves a connection. */
  admit(connection: Connection): void {
    this.#serve(connection).catch((error) => {
      log.error("Could not serve {peer}: {error}", { peer: connection.remoteHost, error });
      connection.close(SessionCode.INTERNAL_ERROR, "internal error");
    });
  }

  /** Nothing here logs the query, which may hold a token. */
  async #serve(connection: Connection): Promise<void> {
    const origin = { peer: connection.remoteHost, transport: connection.kind };
    const session = await this.#hub.open(connection);
    session?.context.guard(() => this.#hub.attach(session, this.#termsOf(session)));
    if (!session || session.context.closed) {
      const ending = endingOf(await connection.closed);
      return log.info("No session with {peer} over {transport}: {ending}", { ...origin, ending });
    }
    const details = { ...origin, session: session.context.id, draft: session.context.draft.number };
    log.info("Session {session} opened: {transport}, draft {draft}, from {peer}", details);
    const ending = endingOf(await session.closed);
    log.info("Session {session} ended: {ending}", { ...details, ending });
  }

  #termsOf({ target: { query } }: Session): PeerOptions {
    const label = query.get("label")?.slice(0, MAX_LABEL).toWellFormed();
    const picked = query.get("profile");
    const profile = picked === null ? this.#profile : this.#choices.get(picked);
    if (profile) return { profile, label };
    // A test that asked for a bad network must not pass on a good one.
    const allowed = [...this.#choices.keys()].join(", ") || "nothing (see --client-profiles)";
    throw new SessionError(SessionCode.UNAUTHORIZED, `?profile= may pick ${allowed}`);
  }
}

function endingOf({ code, reason, local }: CloseInfo): string {
  const how = code === undefined
    ? "connection lost"
    : `${codeName(CLOSE_CODES, code)} from the ${local ? "relay" : "peer"}`;
  return reason ? `${how} (${escapeControls(reason)})` : how;
}
