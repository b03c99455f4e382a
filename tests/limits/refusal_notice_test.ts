import assert from "node:assert/strict";
import { Hub } from "../../lib/hub/mod.ts";
import { CLIENT_NAME, Session, TrackSender } from "../../lib/session/mod.ts";
import { Body, TrackProperties } from "../../lib/wire/mod.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { trackOf } from "../support/scripted.ts";

for (const resets of [true, false]) {
  Deno.test(`a Sluice publisher hears of a refusal on a finished stream, with resets ${resets}`, async () => {
    const clock = new VirtualClock();
    const hub = new Hub({ clock, limits: { objectSize: 100 } });
    const link = memoryLink(clock, { resets });
    hub.open(link.server).then((session) => hub.attach(session, { profile: UNSHAPED }));
    const setup = { implementation: CLIENT_NAME };
    const session = await clock.run(Session.open(link.client, { role: "client", clock, setup }));
    session.serve(() => {});
    const what = { track: trackOf("live/video"), params: {}, properties: TrackProperties.NONE };
    const sender = TrackSender.publish(session, what);
    const heard = [];
    sender.listener = {};
    sender.onRefusal = (reason) => heard.push(reason);
    await clock.run(sender.answered);
    const writer = sender.subgroup({ group: 0, subgroup: 0, hasProperties: false }, { order: () => 0 });
    writer.write(0, new Body({ payload: new Uint8Array(101) }), true);
    writer.finish();
    await clock.run(sender.finish({ code: 2, reason: "" }));
    assert.match(heard[0], /the peer refused an Object: .*100/);
  });
}
