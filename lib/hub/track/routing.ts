import type { Namespaces } from "../namespaces.ts";
import type { RemotePublishers } from "../remote/remote_publishers.ts";
import type { Resources } from "../resources.ts";
import type { Standby } from "./standby.ts";

/** Where the tracks of one scope find their publishers. */
export interface Routing {
  readonly resources: Resources;
  readonly namespaces: Namespaces;
  readonly remote: RemotePublishers;
  readonly standby: Standby;
}
