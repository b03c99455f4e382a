/** Decoded sound as one or two planes of samples. */

/** The share of each channel in the left and in the right, by the number of channels, in the order of WAVE files. */
const HALF = Math.SQRT1_2;
const [LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT] = [[1, 0], [0, 1], [HALF, HALF], [0, 0], [HALF, 0], [
  0,
  HALF,
]];
const LAYOUTS: Record<number, number[][]> = {
  3: [LEFT, RIGHT, CENTRE],
  4: [LEFT, RIGHT, REAR_LEFT, REAR_RIGHT],
  5: [LEFT, RIGHT, CENTRE, REAR_LEFT, REAR_RIGHT],
  6: [LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT],
  8: [LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT, REAR_LEFT, REAR_RIGHT],
};

/** Mixes surround sound down, since dialogue is in the centre and would be lost with all but the first two channels. */
export function stereoOf(planes: readonly Float32Array[]): readonly Float32Array[] {
  const layout = LAYOUTS[planes.length];
  if (!layout) return planes.slice(0, 2);
  return [0, 1].map((side) =>
    planes[0]!.map((_, index) =>
      HALF * planes.reduce((sum, plane, channel) => sum + plane[index]! * layout[channel]![side]!, 0)
    )
  );
}
