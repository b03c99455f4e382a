import * as z from "@zod/mini";
import { hasPrefix, type Namespace, parseNamespace } from "../wire/mod.ts";

/** What can be done with the tracks of a namespace. Fetching and discovering count as subscribing. */
export type Action = "publish" | "subscribe";

/** The prefixes under which each action is allowed. */
export type Rights = Readonly<Record<Action, readonly Namespace[]>>;

/** What one verified token allows. */
export interface Grant extends Rights {
  /** The only URL path on which the token is valid. */
  readonly path?: string;
  /** The name of its holder's shaping profile. */
  readonly profile?: string;
  /** Who its holder is. */
  readonly subject?: string;
  /** When the token expires, in milliseconds since 1970. */
  readonly expires: number;
  /** The `id` of the key that signed it. */
  readonly key: string;
}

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

/** Whether the action is allowed on all of the namespace. */
export function allows(rights: Rights, action: Action, namespace: Namespace): boolean {
  return rights[action].some((prefix) => hasPrefix(namespace, prefix));
}

/** Whether anything under the prefix may be subscribed to. */
export function reaches({ subscribe }: Rights, prefix: Namespace): boolean {
  return subscribe.some((granted) => hasPrefix(prefix, granted) || hasPrefix(granted, prefix));
}
