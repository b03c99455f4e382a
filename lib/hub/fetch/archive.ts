import type { FetchSink } from "../../session/mod.ts";
import type { Range } from "../../wire/mod.ts";

/** The past of a track whose publisher is in this process. It is asked for what the cache lacks, as a session would be. */
export interface Archive {
  /** The publisher whose claims its Objects are. */
  readonly publisher: number;
  /** Gives the sink what a FETCH for the range would bring, in a later turn. Returns a function that cancels that. */
  read(asked: { readonly range: Range; readonly descending: boolean }, sink: FetchSink): () => void;
}
