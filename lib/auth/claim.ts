/** What a request needs to be allowed. */

import { relaysPassedBy, type Request } from "../session/mod.ts";
import { type Namespace, type Params, RequestCode, RequestError } from "../wire/mod.ts";
import { allows, reaches, type Rights } from "./grant.ts";
import { isCompact } from "./jwt.ts";

/** The steps, as `Turns` counts them, that revoking a request takes. */
export const REVOKE_STEPS = 10;

/** An open request, and the namespace or prefix that it is about at present. */
export interface Claim {
  readonly request: Request;
  namespace: Namespace;
}

/** The claim of a request as it was made. */
export function claimOf(request: Request): Claim {
  const { message } = request;
  return { request, namespace: "prefix" in message ? message.prefix : message.track.namespace };
}

/** Whether the rights allow the peer its part in the request, whichever end made it. */
export function covers(rights: Rights, { request: { message, incoming }, namespace }: Claim): boolean {
  const { kind } = message;
  // A check for a ring may open a link to upstream, as any subscriber may.
  if (relaysPassedBy(message)) return reaches(rights, []);
  if (kind === "SUBSCRIBE_NAMESPACE" || kind === "SUBSCRIBE_TRACKS") return reaches(rights, namespace);
  const offers = kind === "PUBLISH" || kind === "PUBLISH_NAMESPACE";
  return allows(rights, offers === incoming ? "publish" : "subscribe", namespace);
}

/** The refusal of a request that is not allowed. */
export function unauthorized(reason: string): RequestError {
  return new RequestError(RequestCode.UNAUTHORIZED, reason);
}

/**
 * The tokens in a message, as text. The draft registers no type for JWTs, so they come as type 0 or as whatever a
 * client picks. Anything else of another type is passed over, since it may be grease (section 13).
 */
export function textsOf({ tokens = [] }: Pick<Params, "tokens">): string[] {
  return tokens.flatMap((token) => {
    if (!("value" in token)) return [];
    const text = new TextDecoder().decode(token.value).trim();
    return token.type === 0 || isCompact(text) ? text : [];
  });
}
