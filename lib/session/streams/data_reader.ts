/** Reads data streams into their sinks. */

import { ClosedError, StreamError } from "../../transport/connection.ts";
import {
  FetchParser,
  type Id,
  ResetCode,
  type SubgroupHeader,
  type SubgroupListener,
  SubgroupParser,
  TooLarge,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { finIsProof } from "../compat/endings.ts";
import type { InStream } from "./in_stream.ts";
import type { FetchSink, StreamEnd, StreamSink, SubgroupSink } from "./sinks.ts";

interface Pump {
  readonly parser: { readonly midObject: boolean };
  readonly sink: StreamSink;
  /** What a FIN between Objects means. */
  readonly fin: StreamEnd;
  /** The Track Alias of a subgroup stream. */
  readonly alias?: Id;
  /** Hands one Object to the sink, or returns false. */
  step(): boolean;
}

async function pump(
  context: Context,
  input: InStream,
  { parser, sink, fin, alias, step }: Pump,
): Promise<void> {
  let end: StreamEnd = "reset";
  let unfinished = 0;
  const stop = (limit: "objectSize" | "unfinishedBytes", reason: string) => {
    context.meter.refuse(limit);
    context.log.warn("stopped a data stream: {reason}", { reason });
    input.stop(ResetCode.EXCESSIVE_LOAD);
    if (alias !== undefined) context.spawn(context.refusals.tell(alias, reason));
  };
  try {
    do {
      while (!input.stopped && step());
      context.unfinished += input.buffer.length - unfinished;
      unfinished = input.buffer.length;
      if (unfinished > 0 && context.unfinished > context.limits.unfinishedBytes) {
        return stop("unfinishedBytes", `unfinished Objects may take ${context.limits.unfinishedBytes} bytes`);
      }
      const busy = sink.busy?.();
      if (!busy) continue;
      input.held = true;
      await busy;
      input.held = false;
    } while (await input.fill());
    if (input.stopped) return;
    if (parser.midObject || input.buffer.length > 0) {
      throw violation("a data stream ends inside an Object", ViolationCode.TRUNCATED_OBJECT);
    }
    end = fin;
  } catch (error) {
    if (error instanceof TooLarge) stop("objectSize", error.message);
    else if (!(error instanceof StreamError || error instanceof ClosedError)) throw error;
  } finally {
    context.unfinished -= unfinished;
    sink.end(end);
  }
}

/** Reads the Objects after a SUBGROUP_HEADER. */
export function readSubgroup(
  context: Context,
  input: InStream,
  { header, sink }: { header: SubgroupHeader; sink: SubgroupSink },
): Promise<void> {
  const parser = new SubgroupParser(header, context.limits.objectSize);
  const fin = finIsProof(context) ? "complete" : "cut";
  const listener: SubgroupListener = {
    begin: (id) => sink.begin(id),
    object(id, body) {
      context.count(body);
      // The sink may have cancelled when it was told that the Object had begun.
      if (!input.stopped) sink.object(id, body);
    },
  };
  const step = () => parser.parse(input.buffer, listener);
  return pump(context, input, { parser, sink, fin, alias: header.alias, step });
}

/** Reads the items after a FETCH_HEADER. */
export function readFetch(
  context: Context,
  input: InStream,
  { descending, sink }: { descending: boolean; sink: FetchSink },
): Promise<void> {
  const parser = new FetchParser(descending, context.limits.objectSize, context.draft.fetch);
  const step = () => {
    const item = parser.parse(input.buffer);
    if (item && "body" in item) context.count(item.body);
    if (item) sink.item(item);
    return item !== undefined;
  };
  return pump(context, input, { parser, sink, fin: "complete", step });
}
