/**
 * The ways to end something early. The draft prescribes RESET_STREAM for all of them, and Deno's QUIC cannot
 * send it, so each has a substitute, which is chosen here. Three related choices lie with the streams:
 * `OutStream.stalled` closes the session if it cannot reset, `FetchWriter.failOnceOpen` never resets a stream that is
 * still to open, and `SubgroupWriter.mayReopen` says whether a Subgroup may go on after a FIN.
 */

import type { Params, RequestKind } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { InStream } from "../streams/in_stream.ts";
import type { OutStream } from "../streams/out_stream.ts";

/** An Object ID Delta with nothing after it. */
const CUT_MARK = Uint8Array.of(0);

/** Gives up a subgroup stream. The substitute is FIN, which always falls between whole Objects. */
export function abandonSubgroup(context: Context, stream: OutStream, code: number): void {
  if (context.connection.resets || !stream.isOpen) stream.reset(code);
  else stream.finish();
}

/**
 * Interrupts a subgroup stream whose later Objects may still be sent. The substitute is to leave it open, so that
 * the Object ID jumps; a relay would be misled by that, and gets FIN and later a new stream.
 */
export function suspendSubgroup(context: Context, stream: OutStream, code: number): void {
  if (context.connection.resets || context.quirks.relays) abandonSubgroup(context, stream, code);
}

/**
 * Fails a fetch stream. The substitute is `markRest`, which writes an End of Unknown Range, and then FIN:
 * a bare FIN would say that the remaining Objects do not exist.
 */
export function failFetch(
  context: Context,
  stream: OutStream,
  how: { code: number; markRest(): void },
): void {
  if (context.connection.resets) return stream.reset(how.code);
  how.markRest();
  stream.finish();
}

/** The parts of a request that is being cancelled. */
export interface Cancellation {
  readonly code: number;
  readonly input?: InStream;
  readonly output: OutStream;
  /** Sends a REQUEST_UPDATE, where the request allows one. */
  provokeReply(): void;
}

/**
 * Cancels a request. Deno's STOP_SENDING leaves only when the peer next sends something, so the substitute
 * draws a reply from it with an update, and then sends FIN.
 */
export function cancelRequest(context: Context, { code, input, output, provokeReply }: Cancellation): void {
  input?.stop(code);
  if (context.connection.resets || !output.isOpen) return output.reset(code);
  if (!context.quirks.noUpdates) provokeReply();
  output.finish();
}

/** The parameters of a harmless update that draws a reply, unless this end may not update the request. */
export function provokingUpdate(context: Context, kind: RequestKind, incoming: boolean): Params | undefined {
  if (kind === (incoming ? "PUBLISH" : "SUBSCRIBE")) return { forward: false };
  const fixed = incoming || kind === "TRACK_STATUS" || (kind === "FETCH" && context.quirks.noFetchUpdates);
  return fixed ? undefined : {};
}

/** Whether the peer's FIN on a subgroup stream proves that the Subgroup is complete, whatever this end can do. */
export function finIsProof({ quirks }: Context): boolean {
  return !quirks.cutsWithFin;
}

/** Whether this end's FIN is proof to the peer, which the END_OF_GROUP bit depends on. */
export function finIsBelieved({ connection, quirks }: Context): boolean {
  return connection.resets && !quirks.doubtsFin;
}

/**
 * Passes on to a Sluice relay a FIN that proved nothing. A relay that would believe this end's FIN is first sent
 * the one byte that begins an Object, so that the stream is seen to break off.
 */
export function cutSubgroup(context: Context, stream: OutStream): void {
  if (context.quirks.relays && finIsBelieved(context)) stream.write(CUT_MARK);
  stream.finish();
}

/** Whether these bytes before a subgroup stream's FIN are those that {@linkcode cutSubgroup} writes. */
export function isCutMark({ quirks }: Context, unparsed: number): boolean {
  return unparsed === CUT_MARK.length && !!quirks.relays && !quirks.cutsWithFin;
}

/**
 * Whether a subgroup stream that has only a header says that the rest of its Subgroup is lost. Sluice tells a relay
 * so in this way: a FIN cannot, and a reset may be followed by more. To any other reader such a stream says nothing.
 */
export function emptyStreamIsLoss(context: Context): boolean {
  return context.quirks.isSluice ?? false;
}
