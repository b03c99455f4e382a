import type { Request } from "../../session/mod.ts";
import { RequestCode, RequestError } from "../../wire/mod.ts";
import { NamespaceWatch, type NamespaceWatcher } from "../namespace_watch.ts";
import { keyOf } from "../namespaces.ts";
import type { Prefixes } from "./prefixes.ts";
import type { Serving } from "./serving.ts";

const OVERRUN = new RequestError(
  RequestCode.EXCESSIVE_LOAD,
  "namespaces change faster than they can be told",
);

/** Serves a SUBSCRIBE_NAMESPACE (section 4.2). */
export function serveSubscribeNamespace(
  request: Request<"SUBSCRIBE_NAMESPACE">,
  { session, scope, reach, permit }: Serving,
  prefixes: Prefixes,
): void {
  let { prefix } = request.message;
  const refusal = prefixes.claim(request, prefix);
  if (refusal) return request.reject(refusal);
  /** The namespaces that the permit did not show when they were announced, whose withdrawal is not told either. */
  const hidden = new Set<string>();
  const watcher: NamespaceWatcher = {
    tell(namespace, announced) {
      if (announced && permit?.sees(namespace) === false) return void hidden.add(keyOf(namespace));
      if (!announced && hidden.size > 0 && hidden.delete(keyOf(namespace))) return;
      request.send({
        kind: announced ? "NAMESPACE" : "NAMESPACE_DONE",
        suffix: namespace.slice(prefix.length),
      });
    },
    overrun: () => request.revoke(OVERRUN),
  };
  request.accept();
  const { namespaces, release } = scope.discover(reach);
  let watch = new NamespaceWatch(namespaces, prefix, { session, watcher });
  request.over.then(() => {
    watch.stop();
    release();
    prefixes.release(request);
  });
  request.listener = {
    update({ params: { prefix: next } }) {
      if (!next) return request.answerUpdate({});
      const refusal = prefixes.claim(request, next);
      if (refusal) {
        request.answerUpdate(refusal);
        return request.finish();
      }
      // Suffixes change their meaning with the OK, so the old ones are withdrawn before it.
      watch.withdraw(() => {
        request.answerUpdate({});
        watch = new NamespaceWatch(namespaces, prefix = next, { session, watcher });
      });
    },
  };
}
