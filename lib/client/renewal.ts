/** When a token is to be replaced. */

/** A token is renewed this long before it expires, or after two thirds of its life if that is later. */
const LEAD_MS = 30_000;

/** A source that gives the same old token again is not asked in a tight loop. */
const LEAST_MS = 1000;

/** Milliseconds from `now` until a JWT should be replaced. Absent for any other token, and for one that never expires. */
export function renewalDelay(token: string, now: number): number | undefined {
  let expires;
  try {
    expires = JSON.parse(atob(token.split(".")[1]!.replaceAll("-", "+").replaceAll("_", "/"))).exp;
  } catch {
    return undefined;
  }
  const left = typeof expires === "number" ? expires * 1000 - now : 0;
  // If the relay takes a token that has expired by this machine's clock, the clock is wrong, and the relay's close must tell.
  return left > 0 ? Math.max(left - LEAD_MS, left * 2 / 3, LEAST_MS) : undefined;
}
