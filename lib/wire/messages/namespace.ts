/** The messages that deal in namespaces (sections 9.14 to 9.19). */

import type { Id } from "../id.ts";
import type { FullName, Namespace } from "../name.ts";
import { type Params, readParams, writeParams } from "../parameters.ts";
import type { Codec } from "./codec.ts";

/** A request that names a prefix. */
export interface PrefixRequest<Kind extends string> {
  readonly kind: Kind;
  readonly id: Id;
  readonly prefix: Namespace;
  readonly params: Params;
}

/** A message about one namespace, which leaves out the prefix that was subscribed to. */
export interface SuffixNews<Kind extends string> {
  readonly kind: Kind;
  readonly suffix: Namespace;
}

export type PublishNamespace = PrefixRequest<"PUBLISH_NAMESPACE">;
export type SubscribeNamespace = PrefixRequest<"SUBSCRIBE_NAMESPACE">;
export type SubscribeTracks = PrefixRequest<"SUBSCRIBE_TRACKS">;
export type NamespaceNews = SuffixNews<"NAMESPACE">;
export type NamespaceDone = SuffixNews<"NAMESPACE_DONE">;

export interface PublishSkipped {
  readonly kind: "PUBLISH_SKIPPED";
  /** Its namespace is a suffix. */
  readonly track: FullName;
}

function prefixRequest<Kind extends string>(kind: Kind, type: number): Codec<PrefixRequest<Kind>> {
  return {
    type,
    read: (r, table) => ({ kind, id: r.varint(), prefix: r.namespace(), params: readParams(r, table) }),
    write: (w, { id, prefix, params }, table) => writeParams(w.varint(id).namespace(prefix), params, table),
  };
}

function suffixNews<Kind extends string>(kind: Kind, type: number): Codec<SuffixNews<Kind>> {
  return {
    type,
    read: (r) => ({ kind, suffix: r.namespace() }),
    write: (w, { suffix }) => w.namespace(suffix),
  };
}

export const publishNamespace: Codec<PublishNamespace> = prefixRequest("PUBLISH_NAMESPACE", 0x06);
export const subscribeNamespace: Codec<SubscribeNamespace> = prefixRequest("SUBSCRIBE_NAMESPACE", 0x50);
export const subscribeTracks: Codec<SubscribeTracks> = prefixRequest("SUBSCRIBE_TRACKS", 0x51);
export const namespace: Codec<NamespaceNews> = suffixNews("NAMESPACE", 0x08);
export const namespaceDone: Codec<NamespaceDone> = suffixNews("NAMESPACE_DONE", 0x0e);

export const publishSkipped: Codec<PublishSkipped> = {
  type: 0x0f,
  read: (r) => ({ kind: "PUBLISH_SKIPPED", track: r.fullName() }),
  write: (w, { track }) => w.fullName(track),
};
