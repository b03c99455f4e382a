import { within } from "../clock.ts";
import type { Permit, Request, Session } from "../session/mod.ts";
import { Turns, type Work } from "../turns.ts";
import { type Params, type RequestError, SessionCode } from "../wire/mod.ts";
import type { Access, AccessPolicy } from "./access.ts";
import { type Authorize, type SessionRequest, type Terms, termsOf } from "./authorize.ts";
import { type Claim, claimOf, covers, REVOKE_STEPS, textsOf, unauthorized } from "./claim.ts";
import { allows, type Rights } from "./grant.ts";

/** How long the hook may take. */
const ANSWER_MS = 2000;

/** What a {@linkcode HookAccess} asks, and about whom. */
export interface HookPolicy extends AccessPolicy {
  readonly authorize: Authorize;
  readonly request: SessionRequest;
}

/**
 * What one session may do, as the application's hook last said. While the hook is asked again, its last answer holds.
 * The next one then closes the session, or revokes the requests that it does not allow.
 */
export class HookAccess implements Access {
  subject?: string;
  readonly #session: Session;
  readonly #policy: HookPolicy;
  readonly #claims = new Set<Claim>();
  /** Takes turns apart from the session, so that a revocation does not wait behind the session's other work. */
  readonly #owner = { guard: (callback: () => void) => this.#session.guard(callback) };
  #rights: readonly Rights[] = [];
  #token: string | null;
  #profile?: string;

  constructor(session: Session, policy: HookPolicy) {
    this.#session = session;
    this.#policy = policy;
    this.#token = policy.request.token;
  }

  enter(): Promise<void> {
    return this.#review();
  }

  check(request: Request): Promise<Permit | RequestError> {
    const claim = claimOf(request);
    this.#note(request.message.params);
    return Promise.resolve(this.#objection(claim) ?? this.#permit(claim));
  }

  follow(request: Request): Permit | undefined {
    // The relay's only TRACK_STATUS is the one that asks for a receipt.
    return request.is("TRACK_STATUS") ? undefined : this.#permit(claimOf(request));
  }

  #permit(claim: Claim): Permit {
    this.#claims.add(claim);
    claim.request.over.then(() => this.#claims.delete(claim));
    return {
      sees: (namespace) => this.#rights.some((each) => allows(each, "subscribe", namespace)),
      renew: (params) => {
        this.#note(params);
        const namespace = params.prefix ?? claim.namespace;
        const refusal = this.#objection({ ...claim, namespace });
        if (!refusal) claim.namespace = namespace;
        return Promise.resolve(refusal);
      },
    };
  }

  /** A client renews its token by presenting another, which the hook sees when it is next asked. */
  #note(params: Params): void {
    this.#token = textsOf(params).at(-1) ?? this.#token;
  }

  #objection(claim: Claim): RequestError | undefined {
    if (this.#rights.some((rights) => covers(rights, claim))) return undefined;
    this.#session.meter.refuse("unauthorized");
    return unauthorized("this session is not allowed that");
  }

  async #review(): Promise<void> {
    const session = this.#session;
    let terms;
    try {
      terms = await this.#ask();
      if (!session.isOpen) return;
      if (!terms) return this.#close("access is refused");
      this.#adopt(terms.profile);
    } catch (error) {
      if (session.isOpen) session.log.warn("refused, since `authorize` failed: {error}", { error });
      return this.#close("access could not be checked");
    }
    this.subject ??= terms.subject;
    this.#rights = [this.#policy.open, terms];
    if (this.#claims.size > 0) Turns.of(session.clock).run(this.#owner, this.#revoke());
    if (terms.ttl !== undefined) session.after(terms.ttl * 1000, () => session.spawn(this.#review()));
  }

  async #ask(): Promise<Terms | undefined> {
    const { authorize, request } = this.#policy;
    const wanted = new AbortController();
    const ended = Promise.withResolvers<undefined>();
    const forget = this.#session.onClose(() => ended.resolve(undefined));
    const call = async () => ({
      answer: await authorize({ ...request, token: this.#token }, { signal: wanted.signal }),
    });
    const outcome = await within(this.#session.clock, ANSWER_MS, Promise.race([call(), ended.promise]))
      .finally(forget);
    if (outcome) return termsOf(outcome.answer);
    wanted.abort();
    throw new Error(`it gave no answer in ${ANSWER_MS} ms`);
  }

  /** Only a change is passed on, so that a new answer does not undo a reshaping through the API or a handle. */
  #adopt(profile: string | undefined): void {
    if (profile !== this.#profile && !this.#policy.adopt(profile)) {
      throw new RangeError(`profile: this relay has none named ${JSON.stringify(profile)}`);
    }
    this.#profile = profile;
  }

  *#revoke(): Work {
    for (const claim of this.#claims) {
      const refusal = claim.request.ended ? undefined : this.#objection(claim);
      if (refusal) claim.request.revoke(refusal);
      yield refusal ? REVOKE_STEPS : 1;
    }
  }

  #close(reason: string): void {
    this.#session.expel("unauthorized", SessionCode.UNAUTHORIZED, reason);
  }
}
