/** What joins the threads of a relay, in virtual time. */

import { shippedProfile } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";

/** For each of so many threads, what a ThreadNetwork needs to reach the others. News takes `delay` milliseconds. */
export function pipesFor(clock, count, delay = 1) {
  const told = new Int32Array(count);
  const links = [];
  const pipes = {
    profile: shippedProfile("reliable"),
    open() {
      links.push(memoryLink(clock, { maxStreams: 100_000 }));
      return { connection: links.at(-1).client, end: links.at(-1).server };
    },
    accept: (end) => end,
    links,
  };
  const places = Array.from({ length: count }, (_, index) => ({ index, told, pipes, ports: new Map() }));
  for (const from of places) {
    for (const to of places.filter((to) => to !== from)) {
      from.ports.set(to.index, {
        postMessage: (data) => clock.after(delay, () => to.ports.get(from.index).onmessage({ data })),
        close() {},
      });
    }
  }
  return places;
}
