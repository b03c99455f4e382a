/** A relay's links to others, on the real network. */

import { Cluster, type Directory, MemoryDirectory, RedisDirectory } from "../cluster/mod.ts";
import type { Hub } from "../hub/mod.ts";
import { dial } from "../transport/mod.ts";
import { protocolsOf } from "../wire/mod.ts";
import type { RelayOptions } from "./options.ts";

/** The directory that the options name, which has not been joined yet. */
export async function directoryOf({ cluster, ca }: RelayOptions): Promise<Directory> {
  return cluster === undefined ? new MemoryDirectory() : await RedisDirectory.at(new URL(cluster), { ca });
}

/** Joins a hub to the relays that the options name. */
export function clusterOf(hub: Hub, options: RelayOptions & { readonly directory: Directory }): Cluster {
  const { directory, upstream, ca, drafts } = options;
  const protocols = protocolsOf(drafts);
  return new Cluster(hub, {
    directory,
    upstream: upstream === undefined ? undefined : new URL(upstream),
    dial: ({ url, fingerprint }, signal) =>
      dial(url, { protocols, ca, fingerprint, signal, maxStreams: hub.limits.streams }),
  });
}
export function networkOf(hub: Hub, options: RelayOptions & { readonly directory?: Directory }): Cluster {
  return clusterOf(hub, { ...options, directory: options.directory ?? new MemoryDirectory() });
}
