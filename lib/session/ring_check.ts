/**
 * The request by which a Sluice relay finds out whether its upstream leads back to it. It is a TRACK_STATUS in a
 * session-level namespace (section 6.5) whose track name lists the relays that the check has passed, the sender of
 * the first check first. REQUEST_OK means that the check came back to that relay. Any refusal means that it did not.
 */

import type { FullName, Message, RequestKind } from "../wire/mod.ts";

const NAMESPACE = [".session", "sluice-ring"];

/** The track that names a check which has passed these relays. */
export function ringCheckTrack(passed: readonly string[]): FullName {
  return { namespace: NAMESPACE, name: passed.join(",") };
}

/** The relays that a check has passed, or nothing if the request is no check. */
export function relaysPassedBy(message: Message<RequestKind>): string[] | undefined {
  if (message.kind !== "TRACK_STATUS") return undefined;
  const { namespace, name } = message.track;
  const isCheck = namespace.length === NAMESPACE.length &&
    NAMESPACE.every((field, index) => namespace[index] === field);
  return isCheck ? name.split(",") : undefined;
}
