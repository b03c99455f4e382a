/** Who decides what a session may do: nobody, the relay's keys, a hook, or the operator's service. */

import {
  type Access,
  type AccessPolicy,
  type Authorize,
  AuthService,
  type Decide,
  decideByHook,
  HookAccess,
  type Keyring,
  sessionRequestOf,
  TokenAccess,
  TrustedKeys,
  type Verifier,
} from "../auth/mod.ts";
import { systemClock } from "../clock.ts";
import { OptionError } from "../option_error.ts";
import type { Session } from "../session/mod.ts";
import { messageOf } from "../transport/log.ts";
import type { CheckedOptions } from "./checks.ts";

/** What decides on sessions. With no member the relay is open to all. */
export interface AccessSources {
  readonly keyring?: Verifier;
  readonly authorize?: Authorize;
  /** Asks the auth service. */
  readonly decide?: Decide;
}

/** The relay's keys, hook or auth service, for as long as it runs. */
export class AccessControl {
  readonly sources: AccessSources & { readonly keyring?: Keyring };
  readonly #keys?: TrustedKeys;
  readonly #service?: AuthService;

  private constructor({ authorize, authUrl }: CheckedOptions, keys?: TrustedKeys) {
    const service = this.#service = authUrl ? new AuthService(String(authUrl), systemClock) : undefined;
    this.#keys = keys;
    this.sources = { keyring: keys?.keyring, authorize, decide: service?.decide.bind(service) };
  }

  /** Rejects with an OptionError if the keys cannot be used. */
  static async of(options: CheckedOptions): Promise<AccessControl> {
    const { authKey, authIssuer: issuer, authAudience: audience, authProfileClaim: profileClaim } = options;
    if (authKey === undefined) return new AccessControl(options);
    const keys = new TrustedKeys({ issuer, audience, profileClaim });
    await keys.open(authKey).catch(blameKey);
    return new AccessControl(options, keys);
  }

  /** The same, with the hook in the form that can be asked from another thread. */
  get forWorkers(): { readonly keyring?: Keyring; readonly decide?: Decide } {
    const { keyring, authorize, decide = authorize && decideByHook(authorize, systemClock) } = this.sources;
    return { keyring, decide };
  }

  /** Whether a session may need a token. */
  get tokens(): boolean {
    return Object.values(this.sources).some(Boolean);
  }

  /** Whether the relay was started with `authKey`. */
  get hasKey(): boolean {
    return this.#keys !== undefined;
  }

  /** Reads new keys, and gives the function that puts them in force. */
  prepare(authKey: string): Promise<() => void> {
    return this.#keys!.prepare(authKey).catch(blameKey);
  }

  /** Stops what it has under way. */
  close(): void {
    this.#keys?.close();
    this.#service?.close();
  }
}

/** What one session may do, unless the relay is open to all. */
export function accessOf(
  session: Session,
  sources: AccessSources & Pick<CheckedOptions, "origins">,
  policy: AccessPolicy,
): Access | undefined {
  const { keyring, authorize, origins, decide = authorize && decideByHook(authorize, session.clock) } =
    sources;
  if (!decide) return keyring && new TokenAccess(session, { ...policy, keyring });
  return new HookAccess(session, { ...policy, decide, request: sessionRequestOf(session, origins) });
}

function blameKey(error: unknown): never {
  throw new OptionError([`authKey: ${messageOf(error)}`]);
}
