import assert from "node:assert/strict";
import { Events } from "../../lib/relay/events.ts";
import { Reporter } from "../../lib/relay/thread/reporter.ts";
import { rigTest } from "../support/rig.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { Scripted } from "../support/scripted.ts";

function eventsOn(rig, usageInterval) {
  const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles() });
  const events = new Events((types) => reporter.want(types));
  const listener = { sessionEvent: (event) => events.emit(event), sessionEnded() {} };
  const reporter = rig.hub.listener = new Reporter(rig.hub, listener, { usageInterval });
  const join = () => {
    const link = memoryLink(rig.clock, { protocol: "moqt-22" });
    acceptor.admit(link.server);
    return rig.settled(new Scripted(link.client));
  };
  return { events, join };
}

rigTest(
  "a session reports at each multiple of the interval, only while it is open and somebody listens",
  async (rig) => {
    const { events, join } = eventsOn(rig, 60_000);
    const first = await join();
    await rig.settle(90_000);
    const [ages, idle] = [[], rig.clock.pending];
    const stop = events.on("session.usage", ({ age }) => ages.push(age));
    stop();
    assert.equal(rig.clock.pending, idle);
    events.onAny(({ type, age }) => type === "session.usage" && ages.push(age));
    const second = await join();
    await rig.settle(100_000);
    assert.deepEqual(ages.splice(0), [120_000, 60_000, 180_000]);
    first.connection.close(0, "");
    await rig.settle(100_000);
    assert.deepEqual(ages, [120_000, 180_000]);
    second.connection.close(0, "");
  },
);

rigTest("an interval of 0 turns the reports off", async (rig) => {
  const { events, join } = eventsOn(rig, 0);
  const types = [];
  events.onAny(({ type }) => types.push(type));
  const { connection } = await join();
  await rig.settle(200_000);
  await rig.settled(connection.close(0, ""));
  assert.deepEqual(types, ["session.open", "session.close"]);
});
