import { isReserved, type Request } from "../../session/mod.ts";
import { hasPrefix, type Namespace, RequestCode, RequestError } from "../../wire/mod.ts";

/** The prefixes that one session has subscribed to with one kind of request, which in most drafts may not overlap. */
export class Prefixes {
  readonly #held = new Map<Request, Namespace>();

  constructor(readonly mayOverlap: boolean) {}

  /** Gives the request this prefix, or returns the error to refuse it with. */
  claim(request: Request, prefix: Namespace): RequestError | undefined {
    if (isReserved(prefix)) return new RequestError(RequestCode.DOES_NOT_EXIST, "that namespace is reserved");
    for (const [holder, held] of this.mayOverlap ? [] : this.#held) {
      if (holder === request || !(hasPrefix(held, prefix) || hasPrefix(prefix, held))) continue;
      return new RequestError(RequestCode.PREFIX_OVERLAP, "the prefix overlaps another of this session's");
    }
    this.#held.set(request, prefix);
    return undefined;
  }

  release(request: Request): void {
    this.#held.delete(request);
  }
}
