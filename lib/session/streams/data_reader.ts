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
import { emptyStreamIsLoss, finIsProof, isCutMark } from "../compat/endings.ts";
import type { InStream } from "./in_stream.ts";
import type { FetchSink, StreamEnd, StreamSink, SubgroupSink } from "./sinks.ts";

/** How many Objects of one read are passed on before other sessions may need a turn. */
const OBJECTS_PER_TURN = 64;

interface Pump {
  readonly parser: { readonly midObject: boolean };
  readonly sink: StreamSink;
  /** The Track Alias of a subgroup stream. */
  readonly alias?: Id;
  /** What a FIN between Objects means. */
  fin(): StreamEnd;
  /** Hands one Object to the sink, or returns false. */
  step(): boolean;
}

async function pump(
  context: Context,
  input: InStream,
  { parser, sink, fin, alias, step }: Pump,
): Promise<void> {
  const { unfinishedObjects } = context;
  let end: StreamEnd = "reset";
  let unfinished = 0;
  const refuse = (limit: "objectSize" | "unfinishedBytes", reason: string) => {
    context.meter.refuse(limit);
    context.log.warn("stopped a data stream: {reason}", { reason });
    input.refusal = reason;
    input.stop(ResetCode.EXCESSIVE_LOAD);
    if (alias !== undefined) context.spawn(context.refusals.tell(alias, reason));
  };
  const share = {
    get received() {
      return input.received;
    },
    refuse: (reason: string) => refuse("unfinishedBytes", reason),
  };
  const hold = async (until: Promise<void>) => {
    input.held = true;
    await until;
    input.held = false;
  };
  input.onStop = () => unfinishedObjects.dismiss(share);
  try {
    while (!input.stopped) {
      let objects = 0;
      while (!input.stopped && step()) {
        const pause = ++objects % OBJECTS_PER_TURN === 0 && context.turn(OBJECTS_PER_TURN);
        if (pause) await hold(pause);
      }
      unfinishedObjects.count(share, input.buffer.length - unfinished, objects > 0);
      unfinished = input.buffer.length;
      const busy = sink.busy?.(input.received);
      if (busy) await hold(busy);
      const turn = unfinished > 0 && !input.stopped && unfinishedObjects.turn(share);
      if (turn) await hold(turn);
      if (!await input.fill()) break;
    }
    if (input.stopped) return;
    if (!parser.midObject && input.buffer.length === 0) end = fin();
    else if (!parser.midObject && alias !== undefined && isCutMark(context, input.buffer.length)) end = "cut";
    else throw violation("a data stream ends inside an Object", ViolationCode.TRUNCATED_OBJECT);
  } catch (error) {
    if (error instanceof TooLarge) refuse("objectSize", error.message);
    else if (!(error instanceof StreamError || error instanceof ClosedError)) throw error;
  } finally {
    unfinishedObjects.count(share, -unfinished, true);
    if (input.refusal !== undefined) sink.lost?.(`a limit refused an Object: ${input.refusal}`);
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
  const observe = context.observer?.subgroup("received", header);
  let empty = true;
  const fin = () => {
    if (!empty || !emptyStreamIsLoss(context)) return finIsProof(context) ? "complete" : "cut";
    sink.lost?.("Objects were lost upstream");
    return "reset";
  };
  const listener: SubgroupListener = {
    begin(id) {
      empty = false;
      sink.begin(id);
    },
    object(id, body) {
      context.count(body);
      observe?.(id, body);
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
  { id, descending, sink }: { id: Id; descending: boolean; sink: FetchSink },
): Promise<void> {
  const parser = new FetchParser(descending, context.limits.objectSize, context.draft.fetch);
  const observe = context.observer?.fetch("received", id);
  const step = () => {
    const item = parser.parse(input.buffer);
    if (!item) return false;
    if ("body" in item) context.count(item.body);
    observe?.(item);
    sink.item(item);
    return true;
  };
  return pump(context, input, { parser, sink, fin: () => "complete", step });
}
