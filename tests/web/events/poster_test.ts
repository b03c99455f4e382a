import assert from "node:assert/strict";
import { EventPoster } from "../../../lib/web/events/poster.ts";
import { EventCounts } from "../../../lib/web/mod.ts";
import { VirtualClock } from "../../support/network/virtual_clock.ts";

/** A poster in virtual time. `answer` gives the failure of each attempt, if any. */
function posterTo(answer, options) {
  const [clock, counts, attempts, accepted] = [new VirtualClock(), new EventCounts(), [], []];
  async function send(message, signal) {
    attempts.push({ ...message, time: clock.now() });
    const aborted = new Promise((resolve) => signal.onabort = () => resolve({ cause: "aborted" }));
    const failure = await Promise.race([answer(message, clock), aborted]);
    if (!failure) accepted.push(...JSON.parse(message.body).map(({ n }) => n));
    return failure;
  }
  const poster = new EventPoster({ send }, { clock, counts, ...options });
  let serial = 0;
  function post(count, type = "session.close") {
    for (const end = serial + count; serial < end; serial++) {
      poster.post({ id: `e${serial}`, type, json: JSON.stringify({ n: serial }).padEnd(999) });
    }
  }
  return { clock, counts, attempts, accepted, poster, post };
}

const upTo = (length) => Array.from({ length }, (_, n) => n);
const DOWN = { cause: "down", status: 503 };

Deno.test("ten thousand events outlast an outage, and come in order, in batches of under 100 kB", async () => {
  const { clock, counts, attempts, accepted, post } = posterTo((_, clock) => clock.now() < 60_000 && DOWN);
  post(3);
  await clock.advance(1000);
  post(9997);
  await clock.advance(58_000);
  assert.equal(new Set(attempts.map(({ id, body }) => id + body)).size, 1);
  assert.ok(attempts.length > 7 && attempts.length < 20, `${attempts.length} attempts`);
  assert.equal(counts.queued, 10_000);
  await clock.advance(12_000);
  assert.deepEqual(accepted, upTo(10_000));
  assert.ok(attempts.every(({ body }) => body.length < 100_000) && attempts.length < 130);
  assert.deepEqual([counts.posted, counts.queued, counts.dropped, clock.pending], [10_000, 0, 0, 0]);
});

Deno.test("a queue that fills gives up usage first and the ends of sessions last, and counts them", async () => {
  const { clock, counts, accepted, post } = posterTo(() => {}, { queueBytes: 100_000 });
  for (const type of ["session.usage", "session.open", "session.close"]) post(1000, type);
  assert.deepEqual([counts.queued, counts.dropped], [100, 2900]);
  await clock.advance(1000);
  const kept = Map.groupBy(accepted, (n) => Math.floor(n / 1000));
  assert.deepEqual([...kept.values()].map(({ length }) => length), [25, 25, 50]);
});

Deno.test("a post that is not answered is tried again, and Retry-After is kept to", async () => {
  const answers = [new Promise(() => {}), { ...DOWN, retryAfter: 30_000 }, { ...DOWN, retryAfter: 1e12 }];
  const { clock, attempts, accepted, post } = posterTo(() => answers.shift());
  post(1);
  await clock.advance(200_000);
  const gaps = attempts.slice(1).map(({ time }, index) => Math.round((time - attempts[index].time) / 1000));
  assert.deepEqual([gaps, accepted], [[10, 30, 60], [0]]);
});

Deno.test("a batch that is too large is split, and one that is always called bad is given up in the end", async () => {
  const { clock, counts, accepted, post } = posterTo(({ body }) =>
    body.length > 1500 ? { status: 413 } : body.includes('"n":7}') && { status: 400 }
  );
  post(20);
  await clock.advance(590_000);
  assert.deepEqual(accepted, upTo(7));
  await clock.advance(30_000);
  assert.deepEqual([accepted, counts.dropped], [upTo(20).toSpliced(7, 1), 1]);
});

Deno.test("closing cuts a pause short, and takes a bounded time whatever the service does", async () => {
  const slowly = (_, clock) => new Promise((resolve) => clock.after(4000, resolve));
  const cases = [
    [(_, clock) => clock.now() < 60_000 && DOWN, 0, 1000],
    [() => DOWN, 5000, 0],
    [() => new Promise(() => {}), 5000, 0],
    [(_, clock) => clock.now() < 60_000 ? DOWN : slowly(_, clock), 15_000, 285],
  ];
  for (const [answer, time, posted] of cases) {
    const { clock, counts, poster, post } = posterTo(answer);
    post(1000);
    await clock.advance(59_999);
    await clock.run(new Promise((resolve) => clock.after(1, () => resolve(poster.close()))));
    assert.deepEqual(
      [clock.now() - 60_000, counts.posted, counts.dropped, counts.queued],
      [time, posted, 1000 - posted, 0],
    );
  }
});
