/** A library client that writes much at once. */

import { whole } from "../benchmark.ts";
import type { Input } from "./input.ts";
import { accepted, objectsOf, reach, times } from "./steps.ts";

const PAYLOAD = new Uint8Array(8);

/** Under the default profile a relay may shed all but the newest of many Groups. */
const RELIABLE = ["--profile", "reliable"];

export const manyTracks: Input = {
  description: "a library client writes one Object on each of N tracks at once",
  size: 1000,
  ceiling: "--max-tracks",
  measuresClient: true,
  async run(scene, size) {
    const [client, viewer] = [await scene.client(), await scene.peer()];
    const writers = await Promise.all(times(size, (index) => client.publish("abuse", `t${index}`)));
    await accepted(times(size, (index) => viewer.subscribe(`abuse/t${index}`)));
    for (const writer of writers) writer.write(PAYLOAD);
    return [whole("Objects delivered", await reach(size, () => objectsOf([viewer])))];
  },
};

export const manyGroups: Input = {
  description: "a library client writes N Groups of one Object at once",
  size: 1000,
  flags: RELIABLE,
  measuresClient: true,
  async run(scene, size) {
    const [client, viewer] = [await scene.client(), await scene.peer()];
    const writer = await client.publish("abuse", "track");
    await accepted([viewer.subscribe("abuse/track")]);
    for (let group = 0; group < size; group++) {
      writer.write(PAYLOAD);
      writer.nextGroup();
    }
    const payloads = () => viewer.streams.filter(({ objects }) => objects[0]?.body.payload.length).length;
    return [whole("Objects delivered", await reach(size, payloads))];
  },
};
