import type * as z from "@zod/mini";
import type { Direction } from "../../session/mod.ts";
import type { CONTROL, TrackName } from "./schemas.ts";
import { TrackFigures } from "./track_figures.ts";

/** The tracks of a trace, and which of them each Request ID and Track Alias stands for. */
export class Tracks {
  readonly #tracks = new Map<string, TrackFigures>();
  readonly #requests = new Map<string | undefined, TrackFigures>();
  /** Each end chooses the aliases of what it sends. */
  readonly #aliases = { sent: new Map<string, TrackFigures>(), received: new Map<string, TrackFigures>() };

  /** In the order in which they appear. */
  get all(): TrackFigures[] {
    return [...this.#tracks.values()];
  }

  /** Learns what a control message says, and gives the track that it is about. */
  learn(direction: Direction, message: z.output<typeof CONTROL>["message"]): TrackFigures | undefined {
    const { request_id, track_alias, joining_fetch, existing_request_id } = message;
    const { track_namespace, track_name } = message.standalone_fetch ?? message;
    const track = track_namespace && track_name !== undefined
      ? this.named({ track_namespace, track_name })
      : this.#requests.get(joining_fetch?.joining_request_id ?? existing_request_id ?? request_id);
    if (track && request_id !== undefined) this.#requests.set(request_id, track);
    if (track && track_alias !== undefined) this.#aliases[direction].set(track_alias, track);
    return track;
  }

  named({ track_namespace, track_name }: TrackName): TrackFigures {
    return this.#find(JSON.stringify([track_namespace, track_name]), track_namespace.join("/"), track_name);
  }

  ofAlias(direction: Direction, alias: string): TrackFigures {
    return this.#aliases[direction].get(alias) ?? this.#unnamed(`Track Alias ${alias}, ${direction}`);
  }

  ofRequest(id: string): TrackFigures {
    return this.#requests.get(id) ?? this.#unnamed(`Request ID ${id}`);
  }

  #unnamed(name: string): TrackFigures {
    return this.#find(name, null, name);
  }

  #find(key: string, namespace: string | null, name: string): TrackFigures {
    let track = this.#tracks.get(key);
    if (!track) this.#tracks.set(key, track = new TrackFigures(namespace, name));
    return track;
  }
}
