/** What reading a slice header needs of H.264's parameter sets (section 7.3.2). */

import { BitReader } from "./bits.ts";

/** The profiles whose sequence parameter set states the chroma format. */
const HIGH_PROFILES = [44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244];

/** The types of NAL unit that are read. */
export const NAL = { slice: 1, idr: 5, sps: 7, pps: 8 } as const;

/** A sequence parameter set. */
export interface Sps {
  readonly chroma: boolean;
  readonly frameNumBits: number;
  /** 0 if pictures are shown in the order of their decoding. */
  readonly orderBits: number;
  readonly maxReferences: number;
  readonly framesOnly: boolean;
}

/** A picture parameter set. */
export interface Pps {
  readonly spsId: number;
  readonly cabac: boolean;
  readonly bottomOrder: boolean;
  /** The lengths of the two reference lists, unless a slice states its own. */
  readonly lengths: readonly number[];
  /** Whether slices with one list, and with two, have a table of weights. */
  readonly weighted: readonly boolean[];
  readonly deblocking: boolean;
  readonly redundant: boolean;
}

/** The parameter sets of a stream, by ID. Its methods throw a RangeError at what is damaged or not supported. */
export class Parameters {
  readonly #sequences = new Map<number, Sps>();
  readonly #pictures = new Map<number, Pps>();

  /** Keeps the NAL unit if it is a parameter set. */
  note(unit: Uint8Array): void {
    const type = unit[0]! & 0x1f;
    if (type === NAL.sps) this.#sequences.set(...readSps(new BitReader(unit.subarray(1))));
    if (type === NAL.pps) this.#pictures.set(...readPps(new BitReader(unit.subarray(1))));
  }

  /** The picture parameter set with this ID, together with its sequence's. */
  get(id: number): Sps & Pps {
    const pps = this.#pictures.get(id);
    const sps = pps && this.#sequences.get(pps.spsId);
    if (!sps) throw new RangeError("a parameter set is missing");
    return { ...sps, ...pps };
  }
}

function readSps(reader: BitReader): [number, Sps] {
  const profile = reader.bits(24) >> 16;
  const id = reader.ue();
  let format = 1;
  if (HIGH_PROFILES.includes(profile)) {
    format = reader.ue();
    if (format === 3 && reader.flag()) throw new RangeError("colour planes are separate");
    reader.ue();
    reader.ue();
    reader.flag();
    if (reader.flag()) skipScalingLists(reader, format === 3 ? 12 : 8);
  }
  const frameNumBits = reader.ue() + 4;
  const orderType = reader.ue();
  const orderBits = orderType === 0 ? reader.ue() + 4 : 0;
  if (orderType === 1 || frameNumBits > 16 || orderBits > 16) {
    throw new RangeError("pictures are counted unusually");
  }
  const maxReferences = Math.min(16, Math.max(1, reader.ue()));
  // Whether gaps are allowed, the width and the height.
  reader.flag();
  reader.ue();
  reader.ue();
  return [id % 32, {
    chroma: format !== 0,
    frameNumBits,
    orderBits,
    maxReferences,
    framesOnly: reader.flag(),
  }];
}

function skipScalingLists(reader: BitReader, count: number): void {
  for (let list = 0; list < count; list++) {
    if (!reader.flag()) continue;
    for (let left = list < 6 ? 16 : 64, scale = 8; left > 0 && scale !== 0; left--) {
      scale = scale + reader.se() & 0xff;
    }
  }
}

function readPps(reader: BitReader): [number, Pps] {
  const [id, spsId, cabac, bottomOrder] = [reader.ue(), reader.ue(), reader.flag(), reader.flag()];
  if (reader.ue() > 0) throw new RangeError("there are slice groups");
  const lengths = [reader.ue() + 1, reader.ue() + 1];
  const weighted = [reader.flag(), reader.bits(2) === 1];
  for (let quantiser = 0; quantiser < 3; quantiser++) reader.se();
  const [deblocking, , redundant] = [reader.flag(), reader.flag(), reader.flag()];
  return [id % 256, { spsId, cabac, bottomOrder, lengths, weighted, deblocking, redundant }];
}
