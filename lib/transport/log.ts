/** The logger that the transport's files share. */

import { getLogger, type Logger } from "@logtape/logtape";

/** Text from a peer goes in the properties, never in the template. */
export const log: Logger = getLogger(["sluice", "transport"]);

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why a UDP or TCP port could not be bound, in words for the operator. */
export function bindFailure(error: unknown): string {
  const { name, code } = Object(error);
  if (name === "AddrInUse" || code === "EADDRINUSE") return "the port is already in use";
  if (name === "AddrNotAvailable" || code === "EADDRNOTAVAIL") return "this machine has no such address";
  if (name === "PermissionDenied" || code === "EACCES") return "this user may not bind the port";
  return messageOf(error);
}
