/** Objects to coded frames, by the container formats of `@moq/watch`. */

import { Hang } from "@moq/watch";
import { fromBase64 } from "./catalog.ts";

type Config = Hang.Catalog.VideoConfig | Hang.Catalog.AudioConfig;

/** A coded frame, whose timestamp is in microseconds. */
export type Frame = Hang.Container.Frame;

/** The function that gives the frames of an Object's payload, or none if it is malformed. */
export function frameReader({ container }: Config): (payload: Uint8Array) => Frame[] {
  const { Cmaf, Legacy, Loc } = Hang.Container;
  const format = container.kind === "cmaf"
    ? new Cmaf.Format(Cmaf.decodeInitSegment(fromBase64(container.init)))
    : new (container.kind === "loc" ? Loc : Legacy).Format();
  return (payload) => {
    try {
      return format.decode(payload);
    } catch {
      return [];
    }
  };
}

/** What a decoder must be told of the track beside its codec. */
export function descriptionOf({ container, description }: Config): Uint8Array | undefined {
  if (description) return Uint8Array.from(description.match(/../g)!, (pair) => parseInt(pair, 16));
  return container.kind === "cmaf"
    ? Hang.Container.Cmaf.decodeInitSegment(fromBase64(container.init)).description
    : undefined;
}
