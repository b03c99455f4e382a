/** The logger that the transport's files share. */

import { getLogger, type Logger } from "@logtape/logtape";

/** Text from a peer goes in the properties, never in the template. */
export const log: Logger = getLogger(["sluice", "transport"]);

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
