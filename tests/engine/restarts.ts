/** Opens and closes one port on quinn 200 times, and prints how many more descriptors the process then has. */

import { serve } from "../transport/loopback.ts";

const descriptors = () => [...Deno.readDirSync("/proc/self/fd")].length;

const { listener } = serve();
await listener.close();
const before = descriptors();
for (let round = 0; round < 200; round++) {
  await serve({ port: listener.port, hostname: round % 2 ? "localhost" : "127.0.0.1" }).listener.close();
}
console.log(`${descriptors() - before}`);
