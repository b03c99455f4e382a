/**
 * A look at a publisher's MP4 boxes before `@moq/watch` reads them. Its reader never gets past a box of no length, and
 * makes an object for every sample that a box claims, so that 16 bytes could use up the page's memory.
 */

/** The most boxes and samples, together, in a header or an Object. */
const MAX_PARTS = 20_000;

const CONTAINERS =
  "dinf edts grpl mdia meco mfra minf moof moov mvex schi sinf stbl strk traf trak tref udta vttc";

/** The boxes whose children that reader reads, and the bytes of fields that come before those. */
const FIELDS = new Map<string, number>([
  ...CONTAINERS.split(" ").map((type) => [type, 0] as const),
  ...["avc1", "avc3", "hvc1", "hev1"].map((type) => [type, 78] as const),
  ["mp4a", 28],
  ["stsd", 8],
]);

/** The outermost boxes, with where each ends. Throws if the bytes are not safe to read. */
export function checkBoxes(bytes: Uint8Array): { type: string; end: number }[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let parts = 0;
  const walk = (from: number, to: number) => {
    const boxes: { type: string; end: number }[] = [];
    for (let at = from; at + 8 <= to;) {
      const type = String.fromCharCode(...bytes.subarray(at + 4, at + 8));
      const stated = view.getUint32(at);
      const body = at + (stated === 1 ? 16 : 8);
      const end = stated === 0 ? to : at + (stated === 1 ? Number(view.getBigUint64(at + 8)) : stated);
      if (end > to) break;
      if (end < body) throw new RangeError("a box is shorter than its header");
      parts += 1 + (type === "trun" ? view.getUint32(body + 4) : 0);
      if (parts > MAX_PARTS) throw new RangeError("there are too many boxes or samples");
      if (FIELDS.has(type)) walk(body + FIELDS.get(type)!, end);
      boxes.push({ type, end });
      at = end;
    }
    return boxes;
  };
  return walk(0, bytes.length);
}

/** The CMAF chunks of an Object, which may have several (CMSF, section 3.3). Throws if it is not safe to read. */
export function chunksOf(payload: Uint8Array): Uint8Array[] {
  const ends = checkBoxes(payload).filter(({ type }) => type === "mdat").map(({ end }) => end);
  return ends.map((end, index) => payload.subarray(ends[index - 1] ?? 0, end));
}
