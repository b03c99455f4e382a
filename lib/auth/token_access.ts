import { Alarm } from "../clock.ts";
import type { Cause } from "../meter.ts";
import type { Permit, Request, Session } from "../session/mod.ts";
import { Turns, type Work } from "../turns.ts";
import { RequestCode, RequestError, SessionCode } from "../wire/mod.ts";
import type { Access, AccessPolicy } from "./access.ts";
import { type Claim as BareClaim, claimOf, covers, REVOKE_STEPS, textsOf, unauthorized } from "./claim.ts";
import { allows, type Grant, type Rights } from "./grant.ts";
import { EXPIRED } from "./jwt.ts";
import type { Verifier } from "./keyring.ts";

/** How many tokens one message may present, since each costs a signature check. */
const MAX_PRESENTED = 8;

/** How many unexpired tokens one session may have presented. */
const MAX_HELD = 4096;

/** How each refusal is counted, and what it closes a session with. */
const OUTCOMES: Readonly<Record<number, readonly [Cause, number]>> = {
  [RequestCode.UNAUTHORIZED]: ["unauthorized", SessionCode.UNAUTHORIZED],
  [RequestCode.EXPIRED_AUTH_TOKEN]: ["expiredToken", SessionCode.EXPIRED_AUTH_TOKEN],
  [RequestCode.MALFORMED_AUTH_TOKEN]: ["malformedToken", SessionCode.MALFORMED_AUTH_TOKEN],
  [RequestCode.INTERNAL_ERROR]: ["authUnavailable", SessionCode.INTERNAL_ERROR],
};

/** What a session's tokens are checked against. */
export interface TokenPolicy extends AccessPolicy {
  readonly keyring: Verifier;
}

/** A claim, with the grants of the tokens that came with its request. */
interface Claim extends BareClaim {
  readonly own: Set<Grant>;
}

/**
 * What one session may do. A token in its URL or SETUP admits any of its requests, and one on a request admits
 * that request. Once admitted, a request lasts while any token that the session has presented allows it.
 */
export class TokenAccess implements Access {
  subject?: string;
  readonly #session: Session;
  readonly #policy: TokenPolicy;
  /** Grants by their token's text, oldest first, so that a repeated token is not verified again. */
  readonly #held = new Map<string, Grant>();
  /** The grants from the URL and SETUP. They are kept after they expire, to explain later refusals. */
  readonly #shared = new Set<Grant>();
  readonly #claims = new Set<Claim>();
  readonly #expiry: Alarm;
  /** Takes turns apart from the session, so that an expiry does not wait behind the session's other work. */
  readonly #owner = { guard: (callback: () => void) => this.#session.guard(callback) };
  #profile?: string;

  constructor(session: Session, policy: TokenPolicy) {
    this.#session = session;
    this.#policy = policy;
    this.#expiry = new Alarm(session.clock, () => this.#inSlices(this.#expire()));
    const unwatch = policy.keyring.watch(() => this.#inSlices(this.#rekey()));
    session.onClose(() => {
      unwatch();
      this.#expiry.clear();
    });
  }

  /** Takes the tokens of the URL and of SETUP, and closes the session if one is bad. */
  async enter(): Promise<void> {
    const { target, peer } = this.#session;
    const refusal = await this.#take([...target.query.getAll("jwt"), ...textsOf(peer)], this.#shared);
    if (refusal) this.#close(refusal);
  }

  async check(request: Request): Promise<Permit | RequestError> {
    const claim = withTokens(request);
    const refusal = await this.#take(textsOf(request.message.params), claim.own) ?? this.#objection(claim);
    return refusal ? this.#counted(refusal) : this.#permit(claim);
  }

  follow(request: Request): Permit | undefined {
    // The relay's only TRACK_STATUS is the one that asks for a receipt.
    return request.is("TRACK_STATUS") ? undefined : this.#permit(withTokens(request));
  }

  #permit(claim: Claim): Permit {
    this.#claims.add(claim);
    claim.request.over.then(() => this.#claims.delete(claim));
    return {
      sees: (namespace) => this.#rights(claim).some((each) => allows(each, "subscribe", namespace)),
      renew: async (params) => {
        const moved = params.prefix && { ...claim, namespace: params.prefix };
        const refusal = await this.#take(textsOf(params), claim.own) ?? (moved && this.#objection(moved));
        if (refusal) return this.#counted(refusal);
        if (moved) claim.namespace = moved.namespace;
        return undefined;
      },
    };
  }

  async #take(tokens: readonly string[], into: Set<Grant>): Promise<RequestError | undefined> {
    if (tokens.length > MAX_PRESENTED) return unauthorized("too many tokens at once");
    for (const token of tokens) {
      const verdict = this.#held.get(token) ?? await this.#policy.keyring.verify(token);
      if (verdict instanceof RequestError) return verdict;
      if (!this.#session.isOpen) return undefined;
      // jose compares expiry times in whole seconds.
      if (verdict.expires <= this.#policy.keyring.now()) return EXPIRED;
      const refusal = this.#held.has(token) ? undefined : this.#hold(token, verdict);
      if (refusal) return refusal;
      into.add(this.#held.get(token)!);
    }
    return undefined;
  }

  #hold(token: string, grant: Grant): RequestError | undefined {
    const { path: scope } = this.#session.target;
    if (this.#held.size >= MAX_HELD) return unauthorized("too many tokens");
    if ((grant.path ?? scope) !== scope) return unauthorized("the token is for another path");
    if (!this.#adopt(grant.profile ?? this.#profile)) {
      return unauthorized("the token names a profile that this relay lacks");
    }
    this.subject ??= grant.subject;
    this.#held.set(token, grant);
    this.#watch(grant);
    return undefined;
  }

  /** Only a change is passed on, so that a renewal does not undo what the operator has set through the API. */
  #adopt(profile: string | undefined): boolean {
    if (profile !== this.#profile && !this.#policy.adopt(profile)) return false;
    this.#profile = profile;
    return true;
  }

  #valid({ expires, key }: Grant): boolean {
    return expires > this.#policy.keyring.now() && this.#policy.keyring.has(key);
  }

  #rights({ own }: Claim): Rights[] {
    return [this.#policy.open, ...[...this.#shared, ...own].filter((grant) => this.#valid(grant))];
  }

  #objection(claim: Claim): RequestError | undefined {
    if (this.#rights(claim).some((rights) => covers(rights, claim))) return undefined;
    const grants = [...this.#shared, ...claim.own];
    const now = this.#policy.keyring.now();
    if (grants.some((grant) => grant.expires <= now && covers(grant, claim))) return EXPIRED;
    return unauthorized(grants.length > 0 ? "the token does not allow that" : "a token is needed");
  }

  #watch({ expires }: Grant): void {
    this.#expiry.set(this.#session.clock.now() + expires - this.#policy.keyring.now());
  }

  #inSlices(work: Work): void {
    Turns.of(this.#session.clock).run(this.#owner, work);
  }

  /** Forgets the tokens that are no longer valid, and returns the requests that no remaining token allows. */
  *#sweep(): Generator<number, Request[]> {
    if (!this.#session.isOpen) return [];
    for (const [token, grant] of this.#held) {
      if (this.#valid(grant)) this.#watch(grant);
      else this.#held.delete(token);
    }
    const grants = [...this.#held.values()];
    this.#adopt(grants.findLast(({ profile }) => profile !== undefined)?.profile);
    const lapsed: Request[] = [];
    for (const claim of this.#claims) {
      yield stepsFor(claim.own.size);
      for (const grant of claim.own) if (!this.#valid(grant)) claim.own.delete(grant);
      if (!this.#objection(claim)) continue;
      // The tokens are read afresh, since a renewal may have come between two slices.
      const heir = [...this.#held.values()].findLast((grant) => covers(grant, claim) && this.#valid(grant));
      if (heir) claim.own.add(heir);
      else lapsed.push(claim.request);
      yield stepsFor(this.#held.size);
    }
    return lapsed.filter(({ ended }) => !ended);
  }

  *#expire(): Generator<number> {
    const lapsed = yield* this.#sweep();
    // A client whose only token is gone can do nothing more here, and its close code is the surest way to say so.
    if (this.#shared.size > 0 && this.#held.size === 0 && lapsed.length === this.#claims.size) {
      return this.#close(EXPIRED);
    }
    for (const request of lapsed) {
      request.revoke(this.#counted(EXPIRED));
      yield REVOKE_STEPS;
    }
  }

  /** A session survives the removal of a key only if tokens under other keys have renewed it in full. */
  *#rekey(): Generator<number> {
    if (this.#held.values().every(({ key }) => this.#policy.keyring.has(key))) return;
    if ((yield* this.#sweep()).length > 0 || this.#held.size === 0) {
      this.#close(unauthorized("the token's key has been withdrawn"));
    }
  }

  #counted(refusal: RequestError): RequestError {
    this.#session.meter.refuse(OUTCOMES[refusal.code]![0]);
    return refusal;
  }

  #close({ code, message }: RequestError): void {
    this.#session.expel(...OUTCOMES[code]!, message);
  }
}

/** The steps, as `Turns` counts them, that looking through so many grants takes. */
function stepsFor(grants: number): number {
  return 1 + Math.floor(grants / 16);
}

function withTokens(request: Request): Claim {
  return { ...claimOf(request), own: new Set() };
}
