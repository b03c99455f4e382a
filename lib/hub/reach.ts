/**
 * Which publishers may serve a request. Another node's request is served by this node's own publishers alone, so that
 * no loop can form in a cluster. So are the requests of a session at which a ring of upstreams has been cut.
 */

/** How far a request may go for a publisher, or how far away a publisher is. */
export type Reach = "local" | "remote";

/** A node learns of a track through the directory, so it may come for a short track this long after it began. */
const DIRECTORY_LAG_MS = 2000;

/** The reach that a session begins with. */
export function reachOf({ isNode }: { readonly isNode?: boolean }): Reach {
  return isNode ? "local" : "remote";
}

/** Whether a request with this reach may be served by a publisher at that distance. */
export function reaches(reach: Reach, distance: Reach): boolean {
  return reach === "remote" || distance === "local";
}

/** Whether a request still gets a local track that began `age` milliseconds ago and has already ended. */
export function getsEndedTrack(reach: Reach, age: number): boolean {
  return reach === "local" && age < DIRECTORY_LAG_MS;
}

/** Whether an Object is for a subscriber with this reach. It is not if another relay has brought it beyond that. */
export function isWithin(reach: Reach, { publisher = 0 }: { readonly publisher?: number }): boolean {
  return publisher >= 0 || reaches(reach, "remote");
}
