import assert from "node:assert/strict";
import { LOSSLESS } from "../../../lib/shape/mod.ts";
import { rigTest } from "../../support/rig.ts";

const MBIT = 125_000;
const FRAME_MS = 40;

/** Video in 1 s Groups, and audio at a higher priority, to one subscriber on a link of its own. */
async function broadcast(rig, link) {
  const [source, peer] = [rig.peer(), rig.peer({ resets: false, ...link })];
  const tracks = await rig.settled([source.publish("live/video"), source.publish("live/audio")]);
  const [video, audio] = [peer.subscribe("live/video"), peer.subscribe("live/audio")];
  await rig.settle(1000);
  const { sendLoop, session } = [...rig.hub.peers].find((each) => each.subscriptions.size > 0);
  const show = { peer, video, audio, window: sendLoop.window, frames: 0, asks: 0, answers: true, play };
  for (const name of ["ping", "receipt"]) {
    const ask = session[name].bind(session);
    session[name] = () => {
      show.asks++;
      return show.answers ? ask() : new Promise((resolve) => rig.clock.after(10_000, () => resolve(false)));
    };
  }
  const sentAt = new Map();
  let streams;

  /** Returns the median latency of the video that arrived meanwhile, and its rate. */
  async function play(seconds, rate) {
    const frame = "x".repeat(rate * FRAME_MS / 1000);
    const latencies = [];
    for (let step = 0; step < seconds * 1000 / FRAME_MS; step++, show.frames++) {
      const [group, id] = [Math.floor(show.frames / 25), show.frames % 25];
      if (id === 0) {
        streams = [tracks[0].subgroup(group, { priority: 128 }), tracks[1].subgroup(group, { priority: 1 })];
      }
      streams[0].object(id, frame);
      streams[1].object(id, "x".repeat(160));
      if (id === 24) { for (const stream of streams) stream.fin(); }
      sentAt.set(`${group}/${id}`, rig.clock.now());
      await rig.settle(FRAME_MS);
      for (const location of video.locations) {
        if (sentAt.has(location)) latencies.push(rig.clock.now() - sentAt.get(location));
        sentAt.delete(location);
      }
    }
    const latency = latencies.sort((a, b) => a - b)[latencies.length >> 1];
    return { latency, rate: latencies.length * frame.length / seconds };
  }
  return show;
}

for (const [means, receipts] of [["a reserved stream", true], ["TRACK_STATUS", false]]) {
  rigTest(`a link of half the rate stays live and keeps its audio, by ${means}`, async (rig) => {
    const show = await broadcast(rig, { rate: 2 * MBIT, delay: 20, receipts });
    await show.play(5, 4 * MBIT);
    const { latency, rate } = await show.play(15, 4 * MBIT);
    assert.ok(latency < 600 && rate > 0.8 * 2 * MBIT, `${latency} ms at ${rate / MBIT} Mbit/s`);
    await rig.settle(500);
    assert.equal(show.audio.locations.length, show.frames);
  });
}

rigTest("a fast, distant link loses nothing and is asked about once a second", async (rig) => {
  const show = await broadcast(rig, { rate: 50 * MBIT, delay: 150, receipts: true });
  await show.play(5, 25 * MBIT);
  await rig.settle(500);
  assert.equal(show.video.locations.length, show.frames);
  assert.ok(show.asks <= 6, `${show.asks} asks`);
});

rigTest("the window follows a link that slows down, and lets go when it recovers", async (rig) => {
  const show = await broadcast(rig, { rate: 20 * MBIT, delay: 20, receipts: true });
  await show.play(3, 4 * MBIT);
  rig.link(show.peer).rate = 2 * MBIT;
  await show.play(5, 4 * MBIT);
  assert.ok((await show.play(5, 4 * MBIT)).latency < 600);
  rig.link(show.peer).rate = 20 * MBIT;
  await show.play(2, 4 * MBIT);
  assert.equal((await show.play(5, 4 * MBIT)).rate, 4 * MBIT);
  assert.equal(show.window.state, "open");
});

rigTest("a backlog that outlasts a receipt's timeout is not added to", async (rig) => {
  const show = await broadcast(rig, { rate: MBIT / 5, delay: 100, receipts: true });
  await show.play(45, 2 * MBIT);
  assert.ok((await show.play(10, 2 * MBIT)).latency < 5000);
});

rigTest("a route that grows longer is not taken for a queue for long", async (rig) => {
  const show = await broadcast(rig, { rate: 20 * MBIT, delay: 5, receipts: true });
  await show.play(3, 4 * MBIT);
  rig.link(show.peer).delay = 200;
  await show.play(10, 4 * MBIT);
  assert.equal((await show.play(3, 4 * MBIT)).rate, 4 * MBIT);
});

rigTest("a trickle is sent one ping and asked for no receipt", async (rig) => {
  const show = await broadcast(rig, { receipts: true });
  await show.play(5, 250);
  assert.equal(show.asks, 1);
});

rigTest("a peer that never answers gets everything, and is asked only twice", async (rig) => {
  const show = await broadcast(rig, {});
  show.answers = false;
  await show.play(70, MBIT / 4);
  assert.deepEqual([show.video.locations.length, show.asks], [show.frames, 2]);
});

rigTest("a peer that never answers gets the newest Group first on a small link", async (rig) => {
  const show = await broadcast(rig, { rate: 2 * MBIT, delay: 20 });
  show.answers = false;
  await show.play(8, 4 * MBIT);
  assert.ok((await show.play(5, 4 * MBIT)).latency < 600);
});

rigTest("a peer that never answers still gets the oldest Group first under reliable", async (rig) => {
  const publisher = await rig.publisher();
  const { peer } = await rig.subscriber({}, { rate: MBIT, profile: LOSSLESS });
  Object.defineProperty([...rig.hub.peers].at(-1).sendLoop.window, "silent", { value: () => true });
  for (const group of [0, 1, 2]) {
    await rig.settled(publisher.subgroup(group).object(0, "x".repeat(100_000)).fin());
  }
  await rig.settle(1800);
  assert.deepEqual(peer.streams.filter(({ end }) => end).map(({ header }) => header.group), [0, 1]);
});

rigTest(
  "a peer that stops answering is served again once a receipt and a ping have timed out",
  async (rig) => {
    const show = await broadcast(rig, { receipts: true });
    await show.play(2, MBIT);
    show.answers = false;
    await show.play(23, MBIT);
    assert.equal((await show.play(2, MBIT)).rate, MBIT);
  },
);
