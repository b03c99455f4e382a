import assert from "node:assert/strict";
import { rigTestBothWays } from "../../support/rig.ts";
import { burst, lastPeer, narrow, range } from "./shaping.ts";

/** A subscriber, the relay's Subscription for it, and the messages that `onFailure` has been given. */
async function watched(rig, options) {
  const subscriber = await rig.subscriber({}, options);
  const [subscription] = lastPeer(rig).subscriptions;
  const failures = [];
  subscription.onFailure = ({ message }) => failures.push(message);
  return { subscriber, subscription, failures };
}

rigTestBothWays("a subscription fails when its peer stops a stream and stays subscribed", async (rig) => {
  const publisher = await rig.publisher();
  const { subscriber, subscription, failures } = await watched(rig);
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.streams[0].stream.stop(1);
  for (const id of [1, 2, 3]) await rig.settled(stream.objects(id));
  await rig.settle(1000);
  assert.deepEqual(failures, ["the peer stopped a stream before its end"]);
  assert.equal(subscription.failure.message, failures[0]);
});

rigTestBothWays("a subscriber that stops its streams and unsubscribes is no failure", async (rig) => {
  const publisher = await rig.publisher();
  const { subscriber, failures } = await watched(rig);
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  subscriber.streams[0].stream.stop(1);
  for (const id of [1, 2, 3]) await rig.settled(stream.objects(id));
  subscriber.cancel();
  await rig.settle(1000);
  assert.deepEqual(failures, []);
});

rigTestBothWays("a subscription fails when it is too far behind", async (rig) => {
  const publisher = await rig.publisher();
  const { failures } = await watched(rig, narrow({ overflow: "reliable" }));
  burst(publisher.subgroup(0), range(0, 50));
  await rig.settle(3000);
  assert.match(failures.join(), /left the cache/);
}, { cache: { size: 20_000 } });
