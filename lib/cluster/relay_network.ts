import type { NodeRecord } from "./directory.ts";

/** What one of a relay's threads asks of its links. Only the first thread knows of other relays. */
export interface RelayNetwork {
  /** The other nodes. */
  readonly nodes: NodeRecord[];
  /** The URLs that clients can move to. */
  readonly successors: string[];
  /** How many links to other relays are open. */
  readonly links: number;
  /** Whether this node can reach the directory. */
  readonly connected: boolean;
  /** Enters the directory, which must come before the hub's first session. */
  join(self: Pick<NodeRecord, "url" | "fingerprint">): Promise<void>;
  /** Tells the other nodes of a change in this one. */
  describe(change: Partial<Pick<NodeRecord, "fingerprint" | "draining">>): void;
  /** The scope that another node's link is for, or nothing for a client. Throws a SessionError for an impostor. */
  scopeOfNode(query: URLSearchParams): string | undefined;
  /** Resolves once every thread has called it, having sent its subscribers away. Absent where there is one thread. */
  meet?(): Promise<void>;
  /** Leaves the directory and closes every link. */
  close(): Promise<void>;
}
