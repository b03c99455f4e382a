/** Who decides what a session may do: nobody, the relay's keys, or a hook. */

import {
  type Access,
  type AccessPolicy,
  type Authorize,
  HookAccess,
  type Key,
  Keyring,
  parseKeys,
  sessionRequestOf,
  TokenAccess,
} from "../auth/mod.ts";
import { OptionError } from "../option_error.ts";
import type { Session } from "../session/mod.ts";
import { messageOf } from "../transport/log.ts";
import type { CheckedOptions } from "./checks.ts";

/** What decides on sessions. With neither member the relay is open to all. */
export interface AccessSources {
  readonly keyring?: Keyring;
  readonly authorize?: Authorize;
}

/** The relay's keys or hook, for as long as it runs. */
export class AccessControl {
  readonly sources: AccessSources;

  private constructor(sources: AccessSources) {
    this.sources = sources;
  }

  /** Rejects with an OptionError if the keys cannot be used. */
  static async of({ authKey, authorize }: CheckedOptions): Promise<AccessControl> {
    const keyring = authKey === undefined ? undefined : new Keyring(await keysIn(authKey));
    return new AccessControl({ keyring, authorize });
  }

  /** Whether a session may need a token. */
  get tokens(): boolean {
    return !!(this.sources.keyring ?? this.sources.authorize);
  }

  /** Whether the relay was started with `authKey`. */
  get hasKey(): boolean {
    return this.sources.keyring !== undefined;
  }

  /** Reads new keys, and gives the function that puts them in force. */
  async prepare(authKey: string): Promise<() => void> {
    const keys = await keysIn(authKey);
    return () => this.sources.keyring!.replace(keys);
  }

  /** Stops what it has under way. */
  close(): void {}
}

/** What one session may do, unless the relay is open to all. */
export function accessOf(
  session: Session,
  { keyring, authorize, origins }: AccessSources & Pick<CheckedOptions, "origins">,
  policy: AccessPolicy,
): Access | undefined {
  if (!authorize) return keyring && new TokenAccess(session, { ...policy, keyring });
  return new HookAccess(session, { ...policy, authorize, request: sessionRequestOf(session, origins) });
}

function keysIn(authKey: string): Promise<Key[]> {
  return parseKeys(authKey).catch((error) =>
    Promise.reject(new OptionError([`authKey: ${messageOf(error)}`]))
  );
}
