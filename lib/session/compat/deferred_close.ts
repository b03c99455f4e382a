import type { Session } from "../session.ts";
import { encodeReceiptRequest } from "./receipt_request.ts";

/**
 * Ends a session at once, and keeps its connection until the peer can be told the code. A peer with a backlog would
 * otherwise see a lost connection, and reconnect.
 */
export function closeWithNotice(session: Session, code: number, reason: string): void {
  if (!session.isOpen) return;
  session.context.connection.deferClose?.(encodeReceiptRequest(session.context));
  session.close(code, reason);
}
