/** What the tests of restarts and standbys share. */

import { streamOf } from "../fetch/support.ts";

const textOf = ({ body }) => body?.status === 0 ? [new TextDecoder().decode(body.payload)] : [];

/** The payloads that a subscription's subgroup streams have brought. */
export const textsOf = ({ streams }) => streams.flatMap(({ objects }) => objects.flatMap(textOf));

/** The payloads that a FETCH or a fill has brought. */
export const fetchedTexts = (exchange) => streamOf(exchange)?.items.flatMap(textOf) ?? [];

/** The code and reason of a subscription's PUBLISH_DONE, if it has had one. */
export function doneOf(exchange) {
  const done = exchange.last("PUBLISH_DONE");
  return done && [done.code, done.reason];
}

/**
 * An encoder of `live/video` and `live/audio`, by PUBLISH or on demand. Each `tick` sends an Object whose payload is
 * its name on both, five to a Group.
 */
export function encoder(peer, name, { group = 0, announces = false } = {}) {
  const tracks = announces ? [] : ["video", "audio"].map((track) => peer.publish(`live/${track}`));
  let sent = 0;
  const place = (count) => ({ group: group + Math.floor(count / 5), object: count % 5 });
  if (announces) {
    peer.announce("live");
    peer.onRequest = (request) => {
      if (request.kinds[0] === "SUBSCRIBE") {
        tracks.push(request.accept(sent ? { largest: place(sent - 1) } : {}));
      } else request.refuse(0x10);
    };
  }
  return {
    peer,
    tracks,
    tick() {
      const { group, object } = place(sent++);
      for (const track of tracks) {
        if (object === 0 || !track.open) {
          track.open = track.subgroup(group, { endsGroup: true, first: object === 0 });
        }
        track.open.object(object, name);
        if (object === 4) track.open.fin();
      }
    },
  };
}

/** Has the encoders send every 100 ms for so long. */
export async function run(clock, encoders, ms) {
  for (let time = 0; time < ms; time += 100) {
    for (const each of encoders) each.tick();
    await clock.advance(100);
  }
}

/** Whose Objects a subscription has got, in order, each with the Object ID at which it began. */
export function feedsOf({ streams }) {
  const objects = streams.flatMap(({ objects }) =>
    objects.flatMap((object) => textOf(object).map((name) => [name, object.id]))
  );
  return objects.filter(([name], index) => name !== objects[index - 1]?.[0]).map((first) =>
    first.join(" from ")
  );
}
