/** The messages of a FETCH (sections 9.11 and 9.12). */

import { violation } from "../errors.ts";
import type { Id } from "../id.ts";
import type { Location } from "../location.ts";
import { type Params, readParams, writeParams } from "../parameters.ts";
import type { TrackProperties } from "../properties.ts";
import type { Codec } from "./codec.ts";
import { readTrackProperties, type TrackRequest, trackRequest } from "./request.ts";

export interface Fetch extends TrackRequest<"FETCH"> {
  /** Up to draft 19, the Request ID of the subscription that gives a Joining FETCH its track and its end. */
  readonly joins?: Id;
}

export interface FetchOk {
  readonly kind: "FETCH_OK";
  readonly endOfTrack: boolean;
  /** The last Location that the response covers. */
  readonly end: Location;
  /** Whether that is the track's Largest Object, which only draft 23 tells. */
  readonly atLargest?: boolean;
  readonly params: Params;
  readonly properties: TrackProperties;
}

export const fetch: Codec<Fetch> = trackRequest("FETCH", 0x16);

export const fetchOk: Codec<FetchOk> = {
  type: 0x18,
  read(r, table) {
    const endOfTrack = r.u8();
    if (endOfTrack > 1) throw violation(`End Of Track is ${endOfTrack}`);
    return {
      kind: "FETCH_OK",
      endOfTrack: endOfTrack === 1,
      end: r.location(),
      params: readParams(r, table),
      properties: readTrackProperties(r),
    };
  },
  write(w, { endOfTrack, end, params, properties }, table) {
    writeParams(w.u8(Number(endOfTrack)).location(end), params, table);
    w.bytes(properties.bytes);
  },
};
