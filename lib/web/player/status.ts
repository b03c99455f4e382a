/** What the player tells its viewer and its page. */

import { RequestCode, SessionCode } from "../../wire/mod.ts";

/**
 * - `connecting`: it has yet to play.
 * - `live`: sound or picture is playing, near the live edge.
 * - `behind`: it plays, but more than two seconds late.
 * - `frozen`: the sound plays and the picture stands still.
 * - `stalled`: nothing is coming.
 * - `paused`: by the viewer.
 * - `offline`: the broadcast or the relay is away, and the player waits for it.
 * - `error`: it cannot play until it is given something else.
 */
export type State = "connecting" | "live" | "behind" | "frozen" | "stalled" | "paused" | "offline" | "error";

/** A state, and a sentence for the viewer where one is due. */
export interface Condition {
  readonly state: State;
  readonly message?: string;
}

/** The `status` of a `<sluice-player>`. */
export interface Status extends Condition {
  readonly transport?: string;
  readonly draft?: number;
  /** The name of the video track that is being received. */
  readonly rendition?: string;
  /** Milliseconds for which media is held to even out its arrival. */
  readonly buffer?: number;
}

const offline = (message: string): Condition => ({ state: "offline", message });
const error = (message: string): Condition => ({ state: "error", message });

/** Every reason for not playing. */
export const WHY = {
  connecting: { state: "connecting" } as Condition,
  notLive: offline("This broadcast is not live. It will play as soon as it is."),
  interrupted: offline("The broadcast has stopped. It will play again as soon as it is back."),
  unreachable: offline("The relay cannot be reached. Trying again."),
  busy: offline("The relay is too busy. Trying again."),
  unnamed: error("No broadcast is named."),
  badName: error("That is not a valid name for a broadcast."),
  badSetting: error("The player's relay or draft setting is not valid."),
  insecure: error("This page must be on HTTPS or localhost to play."),
  noCodecs: error("This browser is too old to play this: it lacks WebCodecs."),
  noTransport: error("This browser needs WebSocket, which the relay has turned off."),
  needsToken: error("A token is needed to watch this broadcast."),
  notCovered: error("Your token does not allow this broadcast."),
  badToken: error("The relay does not accept your token."),
  expired: error("Your token has expired."),
  refused: error("The relay has refused or ended your session."),
  badCatalog: error("This broadcast's catalog cannot be read."),
  unsupported: (codecs: readonly string[]) =>
    error(
      codecs.length > 0
        ? `This browser cannot decode ${codecs.join(" or ")}.`
        : "This broadcast has no sound or picture.",
    ),
} as const;

/** Why a session was closed, if no new one would fare better. */
export function whyClosed(code: number | undefined, hasToken: boolean): Condition | undefined {
  if (code === SessionCode.EXPIRED_AUTH_TOKEN) return WHY.expired;
  if (code === SessionCode.MALFORMED_AUTH_TOKEN) return WHY.badToken;
  return code === SessionCode.UNAUTHORIZED ? hasToken ? WHY.badToken : WHY.refused : undefined;
}

/** Why the catalog was refused, unless that is only for want of a publisher. */
export function whyRefused(code: number | undefined, hasToken: boolean): Condition | undefined {
  if (code === RequestCode.EXPIRED_AUTH_TOKEN) return WHY.expired;
  if (code === RequestCode.EXCESSIVE_LOAD) return WHY.busy;
  return code === RequestCode.UNAUTHORIZED ? hasToken ? WHY.notCovered : WHY.needsToken : undefined;
}
