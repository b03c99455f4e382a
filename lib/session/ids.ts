/** Where sessions get their IDs. */

let last = 0;
let next = () => ++last;

/** An ID that no other session of this process has. */
export function nextSessionId(): number {
  return next();
}

/** Takes the IDs from another source from now on, such as one that several threads share. */
export function drawSessionIdsFrom(source: () => number): void {
  next = source;
}
