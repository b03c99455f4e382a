import { hasPrefix, type Namespace } from "../wire/mod.ts";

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

/** Whether the action is allowed on all of the namespace. */
export function allows(rights: Rights, action: Action, namespace: Namespace): boolean {
  return rights[action].some((prefix) => hasPrefix(namespace, prefix));
}

/** Whether anything under the prefix may be subscribed to. */
export function reaches({ subscribe }: Rights, prefix: Namespace): boolean {
  return subscribe.some((granted) => hasPrefix(prefix, granted) || hasPrefix(granted, prefix));
}
