import { isReserved, type Permit, type Request } from "../../session/mod.ts";
import { hasPrefix, type Namespace, RequestCode, RequestError } from "../../wire/mod.ts";
import type { Scope } from "../scope.ts";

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

/** Serves a SUBSCRIBE_NAMESPACE (section 4.2). */
export function serveDiscovery(
  scope: Scope,
  request: Request<"SUBSCRIBE_NAMESPACE">,
  { prefixes, permit }: { prefixes: Prefixes; permit?: Permit },
): void {
  let { prefix } = request.message;
  const refusal = prefixes.claim(request, prefix);
  if (refusal) return request.reject(refusal);
  const told = new Set<Namespace>();
  const tell = (namespace: Namespace, announced: boolean) => {
    if (announced ? permit?.sees(namespace) === false : !told.delete(namespace)) return;
    if (announced) told.add(namespace);
    request.send({
      kind: announced ? "NAMESPACE" : "NAMESPACE_DONE",
      suffix: namespace.slice(prefix.length),
    });
  };
  request.accept();
  let unwatch = scope.watch(prefix, tell);
  request.over.then(() => {
    unwatch();
    prefixes.release(request);
  });
  request.listener = {
    update({ params }) {
      if (!params.prefix) return request.answerUpdate({});
      const refusal = prefixes.claim(request, params.prefix);
      if (refusal) {
        request.answerUpdate(refusal);
        return request.finish();
      }
      // Suffixes change their meaning with the OK, so the old ones are withdrawn before it.
      unwatch();
      for (const namespace of told) tell(namespace, false);
      request.answerUpdate({});
      unwatch = scope.watch(prefix = params.prefix, tell);
    },
  };
}
