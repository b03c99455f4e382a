import { Alarm } from "../clock.ts";
import type { Cause } from "../meter.ts";
import type { Permit, Request, Session, Warden } from "../session/mod.ts";
import { type Params, RequestCode, RequestError, SessionCode } from "../wire/mod.ts";
import { allows, type Grant, reaches, type Rights } from "./grant.ts";
import type { Keyring } from "./keyring.ts";

/** How many tokens one message may present, since each costs a signature check. */
const MAX_PRESENTED = 8;

/** How many unexpired tokens one session may have presented. */
const MAX_HELD = 4096;

const EXPIRED = new RequestError(RequestCode.EXPIRED_AUTH_TOKEN, "the token has expired");

/** How each refusal is counted, and what it closes a session with. */
const OUTCOMES: Readonly<Record<number, readonly [Cause, number]>> = {
  [RequestCode.UNAUTHORIZED]: ["unauthorized", SessionCode.UNAUTHORIZED],
  [RequestCode.EXPIRED_AUTH_TOKEN]: ["expiredToken", SessionCode.EXPIRED_AUTH_TOKEN],
  [RequestCode.MALFORMED_AUTH_TOKEN]: ["malformedToken", SessionCode.MALFORMED_AUTH_TOKEN],
};

/** What all sessions are checked against. */
export interface AccessPolicy {
  readonly keyring: Keyring;
  /** What needs no token. */
  readonly open: Rights;
  /** A token names this profile for the session. Returns false if there is none of the name. */
  adopt(profile: string): boolean;
}

/**
 * What one session may do. A token in its URL or SETUP covers all its requests, and one on a request or an update
 * covers that request. What the relay asks of the session lasts while any of these allows it.
 */
export class Access implements Warden {
  readonly #session: Session;
  readonly #policy: AccessPolicy;
  /** By the token's text, so that a token that comes again is not verified again. */
  readonly #held = new Map<string, Grant>();
  readonly #shared = new Set<Grant>();
  /** Each open request's own grants. */
  readonly #requests = new Map<Request, Set<Grant>>();
  readonly #expiry: Alarm;

  constructor(session: Session, policy: AccessPolicy) {
    const { context } = session;
    this.#session = session;
    this.#policy = policy;
    this.#expiry = new Alarm(context.clock, () => context.guard(() => this.#expire()));
    const unwatch = policy.keyring.watch(() => {
      if (this.#held.values().every(({ key }) => policy.keyring.has(key))) return;
      this.#close(new RequestError(RequestCode.UNAUTHORIZED, "the token's key has been withdrawn"));
    });
    context.onClose(() => {
      unwatch();
      this.#expiry.clear();
    });
    session.onRequest = (request) => {
      if (request.is("SUBSCRIBE") || request.is("FETCH") || request.is("PUBLISH")) {
        this.#follow(request, new Set());
      }
    };
  }

  /** Takes the tokens of the URL and of SETUP, and closes the session if one is bad. */
  async enter(): Promise<void> {
    const { target, peer } = this.#session;
    const refusal = await this.#take([...target.query.getAll("jwt"), ...textsOf(peer)], this.#shared);
    if (refusal) this.#close(refusal);
  }

  /** Decides on a request of the peer's, and revokes it later if its tokens run out. */
  async check(request: Request): Promise<Permit | RequestError> {
    const own = new Set<Grant>();
    const renew = async (params: Params) => this.#counted(await this.#take(textsOf(params), own));
    const refusal = await renew(request.message.params);
    if (refusal) return refusal;
    if (!this.#allowed(request, own)) {
      const reason = this.#shared.size + own.size > 0 ? "the token does not allow that" : "a token is needed";
      return this.#counted(new RequestError(RequestCode.UNAUTHORIZED, reason));
    }
    this.#follow(request, own);
    return {
      renew,
      sees: (namespace) => this.#rights(own).some((each) => allows(each, "subscribe", namespace)),
    };
  }

  async #take(tokens: readonly string[], into: Set<Grant>): Promise<RequestError | undefined> {
    const { UNAUTHORIZED } = RequestCode;
    if (tokens.length > MAX_PRESENTED) return new RequestError(UNAUTHORIZED, "too many tokens at once");
    for (const token of tokens) {
      const known = this.#held.get(token);
      if (!known && this.#held.size >= MAX_HELD) return new RequestError(UNAUTHORIZED, "too many tokens");
      const grant = known ?? await this.#policy.keyring.verify(token);
      if (grant instanceof RequestError) return grant;
      if (this.#session.context.closed) return undefined;
      if ((grant.path ?? this.#session.target.scope) !== this.#session.target.scope) {
        return new RequestError(UNAUTHORIZED, "the token is for another path");
      }
      if (grant.profile !== undefined && !this.#policy.adopt(grant.profile)) {
        return new RequestError(UNAUTHORIZED, "the token names a profile that this relay lacks");
      }
      if (!this.#held.has(token)) this.#held.set(token, grant);
      into.add(this.#held.get(token)!);
      this.#watch(grant);
    }
    return undefined;
  }

  #follow(request: Request, own: Set<Grant>): void {
    this.#requests.set(request, own);
    request.over.then(() => this.#requests.delete(request));
  }

  #rights(grants: Iterable<Grant>): Rights[] {
    const now = this.#policy.keyring.now();
    return [this.#policy.open, ...[...this.#shared, ...grants].filter(({ expires }) => expires > now)];
  }

  #allowed({ message, incoming }: Request, own: Set<Grant>): boolean {
    const rights = this.#rights(incoming ? own : this.#held.values());
    const namespace = "prefix" in message ? message.prefix : message.track.namespace;
    if (message.kind === "SUBSCRIBE_NAMESPACE" || message.kind === "SUBSCRIBE_TRACKS") {
      return rights.some((each) => reaches(each, namespace));
    }
    const offers = message.kind === "PUBLISH" || message.kind === "PUBLISH_NAMESPACE";
    return rights.some((each) => allows(each, offers === incoming ? "publish" : "subscribe", namespace));
  }

  #watch({ expires }: Grant): void {
    this.#expiry.set(this.#session.context.clock.now() + expires - this.#policy.keyring.now());
  }

  #expire(): void {
    const now = this.#policy.keyring.now();
    const hadShared = this.#shared.size > 0;
    for (const [token, grant] of this.#held) {
      if (grant.expires > now) this.#watch(grant);
      else this.#held.delete(token);
    }
    for (const grants of [this.#shared, ...this.#requests.values()]) {
      for (const grant of grants) if (grant.expires <= now) grants.delete(grant);
    }
    const lapsed = [...this.#requests].filter(([request, own]) => !this.#allowed(request, own));
    // A client whose only token is gone can do nothing more here, and its close code is the surest way to say so.
    if (hadShared && this.#held.size === 0 && lapsed.length === this.#requests.size) {
      return this.#close(EXPIRED);
    }
    for (const [request] of lapsed) request.revoke(this.#counted(EXPIRED));
  }

  #counted<E extends RequestError | undefined>(refusal: E): E {
    if (refusal) this.#session.context.meter.refuse(OUTCOMES[refusal.code]![0]);
    return refusal;
  }

  #close({ code, message }: RequestError): void {
    this.#session.context.expel(...OUTCOMES[code]!, message);
  }
}

/** Every type of token is read as a JWT: the draft registers none for that. */
function textsOf({ tokens = [] }: Pick<Params, "tokens">): string[] {
  return tokens.flatMap((token) => "value" in token ? new TextDecoder().decode(token.value) : []);
}
