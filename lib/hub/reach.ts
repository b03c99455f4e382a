/**
 * Which publishers may serve a request. A request never goes back the way that it came, so no loop can form among the
 * threads of a relay or the nodes of a cluster.
 */

/** Where a publisher is: at this thread, at another thread of this relay, or at another relay. */
export type Distance = "local" | "sibling" | "remote";

/** All the distances, nearest first. */
export const DISTANCES: readonly Distance[] = ["local", "sibling", "remote"];

/**
 * How far a request may go for a publisher.
 * - `anywhere`: a client's request.
 * - `relay`: that of another node, or of a session at which a ring of upstreams has been cut.
 * - `thread`: another thread's, for this thread's own publishers.
 * - `outside`: another thread's, for the other relays, to which only the first thread has links.
 */
export type Reach = "anywhere" | "relay" | ThreadReach;

/** The reach of a session that another thread has opened. */
export type ThreadReach = "thread" | "outside";

/** A listing takes time to spread, so another node or thread may come for a short track this long after it began. */
export const DIRECTORY_LAG_MS = 2000;

/** Whether a request with this reach may be served by a publisher at that distance. */
export function reaches(reach: Reach, distance: Distance): boolean {
  if (reach === "anywhere") return true;
  if (reach === "relay") return distance !== "remote";
  return distance === (reach === "thread" ? "local" : "remote");
}

/** Whether requests with this reach come from another thread. */
export function isThreadReach(reach: Reach): reach is ThreadReach {
  return reach === "thread" || reach === "outside";
}

/** Whether a request still gets a local track that began `age` milliseconds ago and has already ended. */
export function getsEndedTrack(reach: Reach, age: number): boolean {
  return !reaches(reach, "remote") && age < DIRECTORY_LAG_MS;
}

let publishers = 0;

/** A number for a publisher's claims, which is unique in this thread. Its sign and parity tell the distance. */
export function newPublisher(distance: Distance = "local"): number {
  publishers++;
  return distance === "local" ? publishers : -2 * publishers - Number(distance === "sibling");
}

/** Whether an Object is for a subscriber with this reach. It is not if a publisher beyond that has brought it. */
export function isWithin(reach: Reach, { publisher = 0 }: { readonly publisher?: number }): boolean {
  return reaches(reach, publisher >= 0 ? "local" : publisher % 2 === 0 ? "remote" : "sibling");
}
