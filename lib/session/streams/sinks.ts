/** Where received Objects go. */

import type { Datagram, FetchItem, SubgroupHeader, SubgroupListener } from "../../wire/mod.ts";

/** How a data stream ended. `cut` is a FIN that proves nothing, since some end without resets may have given the stream up. */
export type StreamEnd = "complete" | "cut" | "reset";

/** What the sinks of subgroup streams and fetch streams have in common. */
export interface StreamSink {
  /**
   * Asked before each read. A promise holds the read back, so that flow control slows the peer down.
   * @param received How many bytes the stream has brought so far.
   */
  busy?(received: number): Promise<void> | undefined;
  /** Objects of the stream are lost for good: a limit has refused one, or the peer has said so. A "reset" follows. */
  lost?(reason: string): void;
  /** Always the last call. */
  end(how: StreamEnd): void;
}

/** Takes one subgroup stream. */
export interface SubgroupSink extends SubgroupListener, StreamSink {}

/** Takes one fetch stream. */
export interface FetchSink extends StreamSink {
  item(item: FetchItem): void;
}

/** Takes the data of one subscription. */
export interface DataSink {
  /** While this promise is present, a new subgroup stream is not read until the promise resolves. */
  readonly hold?: Promise<void>;
  /** Called when a subgroup stream has come, before `hold` is looked at. */
  beforeStream?(): void;
  subgroup(header: SubgroupHeader): SubgroupSink;
  datagram(datagram: Datagram): void;
}
