/** The API's hold on a relay in this thread. */

import { type Hub, viewBroadcasts } from "../hub/mod.ts";
import type { RelayControl, Selection } from "../web/mod.ts";
import type { Relay } from "./relay.ts";
import type { SessionHandle } from "./session_handle.ts";

/** Answers the API from a relay's own handles. */
export function controlOf(relay: Pick<Relay, "sessions" | "tracks">, hub: Hub): RelayControl {
  const find = (id: number) => relay.sessions().find((session) => session.id === id);
  return {
    cache: () => ({ bytes: hub.cache.bytes, size: hub.cache.bounds.size }),
    tracks: () => relay.tracks(),
    broadcasts: () => viewBroadcasts(hub),
    sessions: (selection) => select(selection).map((session) => session.view()),
    close: (selection, reason) =>
      select(selection).map((session) => {
        session.close(reason);
        return session.view();
      }),
    goAway(id, options) {
      const session = find(id);
      return session && { sent: session.goAway(options), session: session.view() };
    },
    reshape(id, profile) {
      const session = find(id);
      session?.reshape(profile);
      return session?.view();
    },
  };

  function select({ id, subjects }: Selection): SessionHandle[] {
    return relay.sessions().filter((session) =>
      (id === undefined || session.id === id) &&
      (subjects === undefined || subjects.some((subject) => subject === session.subject))
    );
  }
}
