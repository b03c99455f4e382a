import { connect } from "../../../lib/mod.ts";
import type { Target } from "./input.ts";
import { reach } from "./steps.ts";

/** The namespace of the steady track. */
export const STEADY = "steady";

const OBJECTS_A_SECOND = 25;
const PAYLOAD = new Uint8Array(1000);

/**
 * Starts a track of 200 kbit/s in Groups of a second, and its viewer. The function returned stops the track, and gives
 * the share of its Objects that the viewer got.
 */
export async function steadyViewer(
  stack: AsyncDisposableStack,
  { moqt, fingerprint }: Target,
): Promise<() => Promise<number>> {
  // A close is not waited for, since the relay may be frozen.
  const join = async () => stack.adopt(await connect(moqt, { fingerprint }), (client) => void client.close());
  const writer = await (await join()).publish(STEADY, "video");
  const reader = await (await join()).subscribe(STEADY, "video");
  let [due, received] = [0, 0];
  const timer = stack.adopt(setInterval(write, 1000 / OBJECTS_A_SECOND), clearInterval);
  read();

  function write(): void {
    try {
      if (due++ % OBJECTS_A_SECOND === 0) writer.nextGroup();
      writer.write(PAYLOAD);
    } catch {
      // The publisher has lost its session, and the Object counts as lost.
    }
  }

  async function read(): Promise<void> {
    try {
      for await (const _ of reader) received++;
    } catch {
      // The viewer has lost its session, which shows in the count.
    }
  }

  return () => {
    clearInterval(timer);
    return reach(due, () => received, 2000);
  };
}
