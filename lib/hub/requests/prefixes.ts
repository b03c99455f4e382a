import { isReserved, type Request } from "../../session/mod.ts";
import { type Namespace, RequestCode, RequestError } from "../../wire/mod.ts";
import { NamespaceTree } from "../namespace_tree.ts";

/** The prefixes that one session has subscribed to with one kind of request, which in most drafts may not overlap. */
export class Prefixes {
  readonly #held = new Map<Request, Namespace>();
  readonly #tree = new NamespaceTree<Request>();

  constructor(readonly mayOverlap: boolean) {}

  /** Gives the request this prefix, or returns the error to refuse it with. */
  claim(request: Request, prefix: Namespace): RequestError | undefined {
    if (isReserved(prefix)) return new RequestError(RequestCode.DOES_NOT_EXIST, "that namespace is reserved");
    if (this.mayOverlap) return undefined;
    const isOther = (holder: Request) => holder !== request;
    if (this.#tree.above(prefix).some(isOther) || this.#tree.walk(prefix).some(isOther)) {
      return new RequestError(RequestCode.PREFIX_OVERLAP, "the prefix overlaps another of this session's");
    }
    this.release(request);
    this.#held.set(request, prefix);
    this.#tree.add(prefix, request);
    return undefined;
  }

  release(request: Request): void {
    const prefix = this.#held.get(request);
    if (prefix) this.#tree.delete(prefix, request);
    this.#held.delete(request);
  }
}
