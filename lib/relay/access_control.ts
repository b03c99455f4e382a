/** Who decides what a session may do: nobody, the relay's keys, a hook, or the operator's service. */

import { AuthService, decideByHook, type Keyring, TrustedKeys } from "../auth/mod.ts";
import { systemClock } from "../clock.ts";
import { OptionError } from "../option_error.ts";
import { messageOf } from "../transport/log.ts";
import type { CheckedOptions } from "./checks.ts";
import type { AccessSources } from "./session_access.ts";

/** The relay's keys, hook or auth service, for as long as it runs. */
export class AccessControl {
  readonly sources: AccessSources & { readonly keyring?: Keyring };
  readonly #keys?: TrustedKeys;
  readonly #service?: AuthService;

  private constructor({ authorize, authUrl }: CheckedOptions, keys?: TrustedKeys) {
    const service = this.#service = authUrl ? new AuthService(String(authUrl), systemClock) : undefined;
    this.#keys = keys;
    const decide = authorize ? decideByHook(authorize, systemClock) : service?.decide.bind(service);
    this.sources = { keyring: keys?.keyring, decide };
  }

  /** Rejects with an OptionError if the keys cannot be used. */
  static async of(options: CheckedOptions): Promise<AccessControl> {
    const { authKey, authIssuer: issuer, authAudience: audience, authProfileClaim: profileClaim } = options;
    if (authKey === undefined) return new AccessControl(options);
    const keys = new TrustedKeys({ issuer, audience, profileClaim });
    await keys.open(authKey).catch(blameKey);
    return new AccessControl(options, keys);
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

function blameKey(error: unknown): never {
  throw new OptionError([`authKey: ${messageOf(error)}`]);
}
