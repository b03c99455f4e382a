/** From the claims of a verified token to what they allow. */

import * as z from "@zod/mini";
import { parseNamespace } from "../wire/mod.ts";
import type { Grant } from "./grant.ts";

const PREFIXES = z.optional(z.union([z.string(), z.array(z.union([z.string(), z.array(z.string())]))]));

const CLAIMS = z.object({
  publish: PREFIXES,
  subscribe: PREFIXES,
  path: z.optional(z.string()),
  exp: z.optional(z.number()),
  // Some issuers write a number. Anything else is no reason to refuse the token.
  sub: z.catch(z.optional(z.union([z.string(), z.number()])), undefined),
});

/** The grant in a token's claims. Throws a RangeError that names the claim that is wrong. */
export function grantOf(claims: Record<string, unknown>, key: string, profileClaim = "profile"): Grant {
  const { data, error } = CLAIMS.safeParse(claims);
  if (error) throw new RangeError(`its claim "${String(error.issues[0]!.path[0])}" is of the wrong type`);
  const { publish = [], subscribe = [], path, sub, exp = Infinity } = data;
  return {
    publish: [publish].flat().map(parseNamespace),
    subscribe: [subscribe].flat().map(parseNamespace),
    // A client's URL has spaces and all that is not ASCII escaped.
    path: path?.replace(/^\/?/, "/").replace(/[^!-~]+/g, encodeURI),
    profile: profileIn(claims, profileClaim),
    subject: sub?.toString(),
    expires: exp * 1000,
    key,
  };
}

/** In OpenID Connect, `profile` is the URL of the user's page, which providers leave empty if there is none. */
function profileIn(claims: Record<string, unknown>, name: string): string | undefined {
  const value = Object.hasOwn(claims, name) ? claims[name] ?? "" : "";
  if (typeof value !== "string") throw new RangeError(`its claim "${name}" is of the wrong type`);
  return value === "" || (value.includes("/") && URL.canParse(value)) ? undefined : value;
}
