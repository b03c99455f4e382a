/** Objects to coded frames, by the container formats of `@moq/watch`. */

import { Hang } from "@moq/watch";
import { checkBoxes, chunksOf } from "./boxes.ts";
import { fromBase64 } from "./catalog.ts";

type Config = Hang.Catalog.VideoConfig | Hang.Catalog.AudioConfig;

/** A coded frame, whose timestamp is in microseconds. */
export type Frame = Hang.Container.Frame;

/** A part of an Object that the library reads in one go. It has at least one frame. */
export interface Chunk {
  readonly payload: Uint8Array;
  readonly frames: readonly Frame[];
}

/** The function that gives the chunks of an Object's payload, or none if it is malformed. Throws if the track is. */
export function chunkReader({ container }: Config): (payload: Uint8Array) => Chunk[] {
  if (container.kind === "unknown") throw new TypeError("the track's container is not known");
  const { Cmaf, Legacy, Loc } = Hang.Container;
  const format = container.kind === "cmaf"
    ? new Cmaf.Format(headerOf(container.init))
    : new (container.kind === "loc" ? Loc : Legacy).Format();
  // WebCodecs throws at any other timestamp, and one that is not finite would spoil the playhead.
  const isTimed = ({ timestamp }: Frame) => Math.abs(timestamp) <= Number.MAX_SAFE_INTEGER;
  return (whole) => {
    try {
      return (container.kind === "cmaf" ? chunksOf(whole) : [whole])
        .map((payload) => ({ payload, frames: format.decode(payload) }))
        .filter(({ frames }) => frames.length > 0 && frames.every(isTimed));
    } catch {
      return [];
    }
  };
}

/** What a decoder must be told of the track beside its codec. */
export function descriptionOf({ container, description }: Config): Uint8Array | undefined {
  if (description) return Uint8Array.from(description.match(/../g)!, (pair) => parseInt(pair, 16));
  return container.kind === "cmaf" ? headerOf(container.init).description : undefined;
}

function headerOf(base64: string): Hang.Container.Cmaf.InitSegment {
  const bytes = fromBase64(base64);
  checkBoxes(bytes);
  return Hang.Container.Cmaf.decodeInitSegment(bytes);
}
