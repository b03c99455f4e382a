import { type FullName, safeName } from "../../wire/mod.ts";
import type { Store } from "../cache/track_log.ts";
import type { Namespaces } from "../namespaces.ts";
import type { RemotePublishers } from "../remote/remote_publishers.ts";
import type { Resources } from "../resources.ts";
import type { Standby } from "./standby.ts";

/** Where the tracks of one scope find their publishers. */
export interface Routing {
  readonly path: string;
  readonly resources: Resources;
  readonly namespaces: Namespaces;
  readonly remote: RemotePublishers;
  readonly standby: Standby;
}

/** What each field of a name takes in a scope's tree of tracks. */
const FIELD_OVERHEAD = 300;

/** Where the logs of a track keep their items. The name is held as it is, and in its safe form as a key. */
export function storeFor(name: FullName, { path, resources: { clock, cache } }: Routing): Store {
  const nameBytes = path.length + 2 * safeName(name).length + name.namespace.length * FIELD_OVERHEAD;
  return { clock, cache, path, nameBytes };
}
