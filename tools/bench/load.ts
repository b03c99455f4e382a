/** Publishers and subscribers that share this process, and so a clock. */

import { setTimeout as sleep } from "node:timers/promises";
import type { TrackReader, TrackWriter } from "../../lib/mod.ts";

/** A steady stream of equal Objects, in Groups of one second. */
export interface Pace {
  readonly bitsASecond: number;
  readonly objectsASecond: number;
  readonly seconds: number;
}

/** The bytes of each Object's payload. */
export function objectSize({ bitsASecond, objectsASecond }: Pace): number {
  return Math.ceil(bitsASecond / 8 / objectsASecond);
}

/** Writes Objects that begin with their time of writing, and gives their number. */
export async function publishPaced(writer: TrackWriter, pace: Pace): Promise<number> {
  const { objectsASecond, seconds } = pace;
  const count = objectsASecond * seconds;
  const began = performance.now();
  for (let index = 0; index < count; index++) {
    await sleep(Math.max(0, began + index * 1000 / objectsASecond - performance.now()));
    if (index % objectsASecond === 0) writer.nextGroup();
    const payload = new Uint8Array(objectSize(pace));
    new DataView(payload.buffer).setFloat64(0, performance.now());
    writer.write(payload);
  }
  return count;
}

/** Reads a paced track to its end, and gives each Object's latency in milliseconds. */
export async function latenciesOf(reader: TrackReader): Promise<number[]> {
  const latencies: number[] = [];
  for await (const { payload } of reader) {
    latencies.push(performance.now() - new DataView(payload.buffer, payload.byteOffset).getFloat64(0));
  }
  return latencies;
}
