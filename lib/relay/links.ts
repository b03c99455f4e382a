/** A relay's links to others on the real network, and those between its threads. */

import {
  Cluster,
  type Directory,
  MemoryDirectory,
  type RelayNetwork,
  ThreadNetwork,
} from "../cluster/mod.ts";
import type { Hub } from "../hub/mod.ts";
import type { ThreadPlace } from "../threads/place.ts";
import { dial } from "../transport/mod.ts";
import { portConnection } from "../transport/thread/mod.ts";
import { protocolsOf } from "../wire/mod.ts";
import type { RelayOptions } from "./options.ts";
import type { ProfileOptions } from "./profiles.ts";

/** What threads speak to each other, whatever drafts the relay offers its clients. */
const BETWEEN_THREADS = { protocol: "moqt-22", path: "/" } as const;

/** What a thread's links are made from. Only the first thread has a directory. */
export interface NetworkOptions
  extends Pick<RelayOptions, "upstream" | "cluster" | "ca" | "drafts">, Pick<ProfileOptions, "shipped"> {
  readonly directory?: Directory;
  readonly thread?: ThreadPlace;
}

/** The directory that the options name, which has not been joined yet. */
export async function directoryOf({ cluster, ca }: RelayOptions): Promise<Directory> {
  if (cluster === undefined) return new MemoryDirectory();
  const { RedisDirectory } = await import("../cluster/redis_directory.ts");
  return await RedisDirectory.at(new URL(cluster), { ca });
}

/** Joins a hub to the relay's other threads, and to the relays that the options name. */
export function networkOf(hub: Hub, options: NetworkOptions): RelayNetwork {
  const { thread, directory = new MemoryDirectory(), ca, drafts } = options;
  const upstream = options.upstream === undefined ? undefined : new URL(options.upstream);
  const protocols = protocolsOf(drafts);
  const newCluster = () =>
    new Cluster(hub, {
      directory,
      upstream,
      dial: ({ url, fingerprint }, signal) =>
        dial(url, { protocols, ca, fingerprint, signal, maxStreams: hub.limits.streams }),
    });
  if (!thread || thread.count === 1) return newCluster();
  return new ThreadNetwork(hub, {
    index: thread.index,
    ports: thread.siblings,
    told: new Int32Array(thread.memory.directory),
    cluster: thread.index === 0 ? newCluster() : undefined,
    clustered: options.cluster !== undefined,
    upstream,
    pipes: {
      profile: options.shipped.get("reliable")!,
      open() {
        const { port1, port2 } = new MessageChannel();
        return { connection: portConnection(port1, BETWEEN_THREADS), end: port2 };
      },
      accept: (end) => portConnection(end as MessagePort, BETWEEN_THREADS),
    },
  });
}
