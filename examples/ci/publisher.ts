/** Stands in for an encoder: 25 frames and one Group a second, at 500 kbit/s. Usage: publisher.ts URL */

import { connect } from "@sluice/moqt/client";

const client = await connect(Deno.args[0], { live: true });
// With the same Group IDs in each run, the profile's seed loses the same frames.
const writer = await client.publish("film", "video", { firstGroup: 0 });
let frames = 0;
setInterval(() => {
  writer.write(new Uint8Array(2500));
  if (++frames % 25 === 0) writer.nextGroup();
}, 40);
