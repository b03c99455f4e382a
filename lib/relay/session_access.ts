/** What one session may do. It is apart from what decides that, which only the first thread loads. */

import { HookAccess } from "../auth/hook_access.ts";
import type { Access, AccessPolicy, Decide, Verifier } from "../auth/mod.ts";
import { sessionRequestOf } from "../auth/session_request.ts";
import { TokenAccess } from "../auth/token_access.ts";
import type { Session } from "../session/mod.ts";
import type { CheckedOptions } from "./checks.ts";

/** What decides on sessions. With no member the relay is open to all. */
export interface AccessSources {
  readonly keyring?: Verifier;
  /** Asks the hook or the auth service. */
  readonly decide?: Decide;
}

/** What one session may do, unless the relay is open to all. */
export function accessOf(
  session: Session,
  { keyring, decide, origins }: AccessSources & Pick<CheckedOptions, "origins">,
  policy: AccessPolicy,
): Access | undefined {
  if (!decide) return keyring && new TokenAccess(session, { ...policy, keyring });
  return new HookAccess(session, { ...policy, decide, request: sessionRequestOf(session, origins) });
}
