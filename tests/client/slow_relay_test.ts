import assert from "node:assert/strict";
import { DoneCode, parseName } from "../../lib/wire/mod.ts";
import { doneCode } from "../hub/delivery/shaping.ts";
import { rigTest, rigTestBothWays } from "../support/rig.ts";

/** A writer that has been given 60 kB in three Groups, and a subscriber of its track. */
async function writing(rig, prepare) {
  const client = await rig.client();
  const writer = await rig.clock.run(client.publish("live", "video", { firstGroup: 0 }));
  const subscriber = await rig.subscriber();
  const [upstream] = rig.hub.scopes.get("/").track(parseName("live", "video")).publishers.upstreams;
  prepare({ link: rig.link(client), upstream });
  for (let index = 0; index < 60; index++) {
    if (index % 20 === 0) writer.nextGroup();
    writer.write(new Uint8Array(1000));
  }
  return { client, writer, subscriber, link: rig.link(client) };
}

const SLOW = {
  "a slow link": (_, { link }) => link.rate = 1000,
  "a relay that is behind with reading": (rig, { upstream }) =>
    upstream.holdFor({ done: new Promise((resolve) => rig.clock.after(60_000, resolve)), end() {} }),
};

for (const [what, slow] of Object.entries(SLOW)) {
  rigTestBothWays(`\`end\` waits a minute for ${what}, and nothing is lost`, async (rig) => {
    const { client, writer, subscriber } = await writing(rig, (parts) => slow(rig, parts));
    await rig.clock.run(writer.end(), 90_000);
    await rig.settled(await rig.clock.run(client.close()));
    assert.ok(subscriber.locations.includes("2/19"));
    assert.equal(doneCode(subscriber), DoneCode.TRACK_ENDED);
  });
}

rigTestBothWays("`end` rejects if the relay stops answering before it has read everything", async (rig) => {
  const { writer, link } = await writing(rig, ({ link }) => link.rate = 1000);
  const ending = writer.end();
  await rig.settle(5000);
  link.rate = 0;
  await assert.rejects(rig.clock.run(ending), /the relay stopped answering/);
});

rigTestBothWays("`end` rejects if the relay gives up on a stream that brings nothing more", async (rig) => {
  const { writer, subscriber } = await writing(rig, ({ upstream: { receiver } }) => {
    const read = receiver.subgroup.bind(receiver);
    receiver.subgroup = (header, input) => {
      if (header.group === 1) input.fill = () => new Promise((resolve) => rig.clock.after(30_000, resolve));
      read(header, input);
    };
  });
  await assert.rejects(rig.clock.run(writer.end()), /did not arrive in time/);
  await rig.settle(6000);
  assert.equal(doneCode(subscriber), DoneCode.INTERNAL_ERROR);
});

for (const [delay, code] of [[8000, DoneCode.TRACK_ENDED], [12_000, DoneCode.INTERNAL_ERROR]]) {
  const arrives = code === DoneCode.TRACK_ENDED;
  rigTest(
    `a stream that is ${delay} ms late ${arrives ? "is waited for" : "fails both ends"}`,
    async (rig) => {
      const { writer, subscriber } = await writing(rig, ({ upstream: { receiver } }) => {
        const read = receiver.subgroup.bind(receiver);
        receiver.subgroup = (header, input) =>
          rig.clock.after(header.group === 1 ? delay : 0, () => read(header, input));
      });
      const ended = await rig.settled(await rig.clock.run(writer.end().then(() => true, () => false)));
      assert.deepEqual([ended, subscriber.locations.includes("1/19"), doneCode(subscriber)], [
        arrives,
        arrives,
        code,
      ]);
    },
    { resets: false },
  );
}
