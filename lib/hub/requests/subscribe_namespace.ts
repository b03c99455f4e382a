import type { Request } from "../../session/mod.ts";
import type { Namespace } from "../../wire/mod.ts";
import type { Prefixes } from "./prefixes.ts";
import type { Serving } from "./serving.ts";

/** Serves a SUBSCRIBE_NAMESPACE (section 4.2). */
export function serveSubscribeNamespace(
  request: Request<"SUBSCRIBE_NAMESPACE">,
  { scope, reach, permit }: Serving,
  prefixes: Prefixes,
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
  let unwatch = scope.watchNamespaces(prefix, tell, reach);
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
      unwatch = scope.watchNamespaces(prefix = params.prefix, tell, reach);
    },
  };
}
