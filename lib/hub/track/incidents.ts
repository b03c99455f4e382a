/** What happens among a track's publishers that an operator should hear of. */

import { getLogger } from "@logtape/logtape";
import type { Meter } from "../../meter.ts";

const logger = getLogger(["sluice", "track"]);

/** Plain data, since it may be sent to another thread. */
export interface Incident {
  readonly kind: "takeover" | "restart" | "problem";
  readonly path: string;
  /** The track's name in its safe form. */
  readonly track: string;
  /** The publisher's session. Absent if that is at another thread. */
  readonly session?: number;
  /** What is wrong with the publisher, as the end of a sentence. */
  readonly problem?: string;
}

/** Logs an incident, and counts it. */
export function record(meter: Meter, { kind, track, session, problem }: Incident): void {
  const details = { track, session };
  if (kind === "restart") {
    meter.restarts++;
    logger.info("{track} has started over", details);
  } else if (kind === "takeover") {
    meter.takeovers++;
    logger.info(
      `${session === undefined ? "Another publisher" : "Session {session}"} has taken over {track}`,
      details,
    );
  } else {
    const who = session === undefined
      ? "A publisher of {track}"
      : "Session {session}, a publisher of {track},";
    logger.warn(`${who} {problem}`, { ...details, problem });
  }
}
