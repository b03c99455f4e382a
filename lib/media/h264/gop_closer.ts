/**
 * Closes the open GOPs of H.264 without decoding it.
 *
 * CMSF wants each Group to begin with an IDR picture (section 3.4), and Chromium cannot begin at any other key frame. So
 * such a key frame is relabelled as one, the pictures that lead it are left out, and the slice headers of the rest are
 * renumbered. Those pictures decode to the same pixels as before.
 */

import { Buffer } from "node:buffer";
import { view } from "../bytes.ts";
import { NAL, Parameters } from "./parameters.ts";
import { type Picture, References } from "./references.ts";
import { readSlice, rewriteSlice } from "./slice.ts";

/** What has become of a sample. */
export interface Closed {
  /** Empty if the picture is left out. */
  readonly data: Uint8Array;
  /** Set for a key frame that was no IDR picture. It is left open if the stream uses what is not supported. */
  readonly gop?: "closed" | "open";
}

/** The pictures since a key frame was relabelled. */
interface Run {
  readonly key: Picture;
  /** The `frame_num` that each reference has been given. */
  readonly numbers: WeakMap<Picture, number>;
  /** That of the latest reference. */
  latest: number;
}

/** Takes the samples of one track in decoding order. */
export class GopCloser {
  readonly #parameters = new Parameters();
  #references = new References();
  readonly #lengthSize: number;
  #run?: Run;
  #idr = 0;
  #failed = false;

  /** @param description The track's AVCDecoderConfigurationRecord. */
  constructor(description: Uint8Array) {
    this.#lengthSize = (description[4]! & 3) + 1;
    this.#attempt(() => {
      let at = 5;
      for (const mask of [0x1f, 0xff]) {
        for (let left = description[at++]! & mask; left > 0; left--) {
          this.#parameters.note(description.subarray(at + 2, at += 2 + view(description).readUInt16BE(at)));
        }
      }
    });
  }

  /** The sample as it is published. A stream of closed GOPs passes unchanged. */
  take(data: Uint8Array, key: boolean): Closed {
    const units = this.#split(data);
    const open = key && units.some((unit) => typeOf(unit) === NAL.slice);
    if (key && this.#failed) {
      [this.#failed, this.#references, this.#run] = [false, new References(), undefined];
    }
    return this.#attempt(() => this.#close(data, units, open)) ?? { data, gop: open ? "open" : undefined };
  }

  /** After a failure the references are unknown, so nothing is changed until the next key frame. */
  #attempt<T>(work: () => T): T | undefined {
    try {
      return this.#failed ? undefined : work();
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#failed = true;
    }
  }

  #close(data: Uint8Array, units: readonly Uint8Array[], open: boolean): Closed {
    for (const unit of units) this.#parameters.note(unit);
    const slices = new Map(
      units.filter((unit) => typeOf(unit) === NAL.slice || typeOf(unit) === NAL.idr)
        .map((unit) => [unit, readSlice(unit, this.#parameters)]),
    );
    const [first] = slices.values();
    if (!first) return { data };
    const picture = this.#references.pictureOf(first);
    const lists = new Map(
      [...slices].map(([unit, slice]) => [unit, this.#references.listsOf(slice, picture)]),
    );
    const gone = this.#references.mark(first, picture);
    const closes = open && first.isReference && slices.values().every(({ lengths }) => lengths.length === 0);
    const gop = closes ? "closed" : open ? "open" : undefined;
    if (first.idr !== undefined) [this.#run, this.#idr] = [undefined, first.idr];
    if (closes) {
      [this.#run, this.#idr] = [{ key: picture, numbers: new WeakMap(), latest: -1 }, this.#idr ^ 1];
    }
    const run = this.#run;
    if (!run) return { data, gop };
    if (picture.order < run.key.order) return { data: new Uint8Array() };

    const { frameNumBits, orderBits } = first.parameters;
    const released = gone.flatMap((each) => run.numbers.get(each) ?? []);
    const placing = {
      idr: closes ? this.#idr : undefined,
      frameNum: (run.latest + 1) % 2 ** frameNumBits,
      order: first.order - run.key.order & 2 ** orderBits - 1,
      released: released.length > 0 ? released : undefined,
    };
    const rewritten = units.map((unit) => {
      const fronts = lists.get(unit)?.map((list) => renumbered(list, run));
      return fronts ? rewriteSlice(unit, this.#parameters, { ...placing, fronts }) : unit;
    });
    if (first.isReference) run.numbers.set(picture, run.latest = placing.frameNum);
    return { data: Buffer.concat(rewritten.flatMap((unit) => [this.#lengthOf(unit), unit])), gop };
  }

  #split(data: Uint8Array): Uint8Array[] {
    const units: Uint8Array[] = [];
    for (let at = 0; at + this.#lengthSize < data.length;) {
      const length = view(data).readUIntBE(at, this.#lengthSize);
      units.push(data.subarray(at += this.#lengthSize, at += length));
    }
    return units;
  }

  #lengthOf(unit: Uint8Array): Uint8Array {
    const length = Buffer.alloc(this.#lengthSize);
    length.writeUIntBE(unit.length, 0, this.#lengthSize);
    return length;
  }
}

function typeOf(unit: Uint8Array): number {
  return unit[0]! & 0x1f;
}

/** A list may name pictures from before the key frame, but none is predicted from them, so another takes their place. */
function renumbered(list: readonly (Picture | undefined)[], { numbers, latest }: Run): number[] {
  let number = latest;
  return list.map((picture) => number = (picture && numbers.get(picture)) ?? number);
}
