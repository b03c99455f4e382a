/** Where nodes tell each other what they have publishers for. */

/** What a node says of itself. */
export interface NodeRecord {
  /** The node's ID, which is new each time that it starts. */
  readonly id: string;
  /** Where other nodes reach it. */
  readonly url: string;
  /** The SHA-256 of its certificate, by which other nodes know it. */
  readonly fingerprint: string;
  /** The secret that other nodes present to this node. Only nodes can read it from the directory. */
  readonly pass: string;
  readonly draining: boolean;
}

/** Hears what the other nodes say. A listing is text that the directory does not read. */
export interface Observer {
  /** A node has come, or its record has changed. */
  described(node: NodeRecord): void;
  listed(id: string, listing: string): void;
  unlisted(id: string, listing: string): void;
  /** A node has gone, and its listings with it. */
  gone(id: string): void;
}

/** One node's view of the directory. */
export interface Directory {
  /** Adds this node to the directory. Rejects only if trying again could not help. */
  join(self: NodeRecord, observer: Observer): Promise<void>;
  /** Replaces this node's record. */
  describe(self: NodeRecord): void;
  list(listing: string): void;
  unlist(listing: string): void;
  /** Resolves once the observer has heard all that has been listed so far. Absent if no wait would help. */
  catchUp(): Promise<void> | undefined;
  /** Whether the directory can be reached at present. */
  readonly connected: boolean;
  leave(): Promise<void>;
}
