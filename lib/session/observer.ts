import type { Body, Datagram, FetchItem, Id, Message, SubgroupHeader } from "../wire/mod.ts";

/** Whether this end wrote something or read it. */
export type Direction = "sent" | "received";

/** Is shown what a session writes and reads, tokens included. It is called in the middle of that work, so it may only read. */
export interface SessionObserver {
  /** A control message, with the Request ID that began its stream unless that is a control stream. */
  message(direction: Direction, message: Message, request?: Id): void;
  /** A subgroup stream begins. The result is called with each of its Objects. */
  subgroup(direction: Direction, header: SubgroupHeader): (id: Id, body: Body) => void;
  /** A fetch stream begins. The result is called with each of its items. */
  fetch(direction: Direction, request: Id): (item: FetchItem) => void;
  datagram(direction: Direction, datagram: Datagram): void;
}
