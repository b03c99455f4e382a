/**
 * Says that access cannot be decided for now, because something that the decision needs is down or slow. An `authorize`
 * hook that throws it refuses the session with `INTERNAL_ERROR`, so that the client tries again.
 */
export class AuthUnavailableError extends Error {
  /** The name of the class. */
  override name = "AuthUnavailableError";
}
