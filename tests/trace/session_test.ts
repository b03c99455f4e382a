import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { viewSession } from "../../lib/hub/mod.ts";
import { decideByHook } from "../../lib/auth/mod.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { checkOptions } from "../../lib/relay/checks.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { encodePairs, MAX_ID, RequestError, TrackProperties } from "../../lib/wire/mod.ts";
import { folderWith } from "../support/folder.ts";
import { rigTest, rigTestBothWays, TRACK } from "../support/rig.ts";
import { eventsOf, recordsOf, summaryOf, tracesIn } from "./support.ts";

/** Runs `scene` on a hub that writes traces, and gives the files in the order in which the peers came. */
async function traced(rig, options, scene) {
  using folder = folderWith();
  const acceptor = new Acceptor(rig.hub, {
    ...checkOptions({ ...options, traceDir: folder.at("new/traces") }),
    decide: options.authorize && decideByHook(options.authorize, rig.hub.clock),
    shipped: shippedProfiles(),
  });
  await acceptor.open();
  rig.admit = (connection) => acceptor.admit(connection);
  await scene();
  for (const { session } of rig.hub.peers) session.close();
  await acceptor.close();
  return tracesIn(folder.at("new/traces"));
}

for (const [cause, params] of [["shed", {}], ["timeout", { objectTimeout: 300 }]]) {
  rigTestBothWays(`a trace's drops equal the session's ShapeStats, by ${cause} under 3g`, async (rig) => {
    let viewer;
    const [sent, text] = await traced(rig, { profile: "3g" }, async () => {
      const publisher = await rig.publisher();
      await rig.subscriber(params);
      viewer = [...rig.hub.peers].at(-1);
      for (let group = 0; group < 6; group++) {
        const stream = publisher.subgroup(group);
        for (let id = 0; id < 25; id++) {
          stream.object(id, "x".repeat(12_000));
          await rig.settle(40);
        }
        stream.fin();
      }
    });
    const [stats] = viewSession(viewer).classes.filter(({ name }) => name === "rest");
    const drops = eventsOf(text, "sluice:object_dropped");
    assert.ok(drops.filter((drop) => drop.cause === cause).length > 20);
    const bytes = drops.reduce((sum, { size }) => sum + size, 0);
    assert.deepEqual({ objects: drops.length, bytes }, stats.dropped);

    const { complete, totals, tracks: [track] } = await summaryOf(text);
    assert.ok(complete);
    assert.deepEqual([totals.dropped, totals.sheds, totals.timeouts], [
      stats.dropped,
      stats.sheds,
      stats.timeouts,
    ]);
    assert.deepEqual([track.namespace, track.name, track.sent], ["live", "video", stats.delivered]);
    assert.equal(track.dropped.objects, stats.dropped.objects);
    assert.ok(track.held.objects === track.sent.objects && track.held.median >= 100);
    assert.equal((await summaryOf(sent)).tracks[0].received.objects, 150);
  });
}

rigTest(
  "a trace has the qlog header, and the draft's events for streams, datagrams and FETCH",
  async (rig) => {
    const [publishing, viewing] = await traced(rig, {}, async () => {
      const publisher = await rig.publisher();
      const { peer } = await rig.subscriber({ priority: 7 });
      publisher.subgroup(5).object(0, "abc").object(3, "de").fin();
      await rig.settle();
      const range = { start: { group: 5, object: 0 }, end: { group: 5, object: 0 } };
      await rig.settled(peer.fetch(TRACK, { filter: { kind: "absolute", ...range } }));
      await rig.settled(publisher.datagram({ group: MAX_ID, object: 1 }, "f"));
    });
    const [header, ...events] = recordsOf(viewing);
    assert.equal(header.file_schema, "urn:ietf:params:qlog:file:sequential");
    assert.equal(header.trace.event_schemas[0], "urn:ietf:params:qlog:events:moqt-07");
    assert.ok(events.every(({ time }, index) => time >= (events[index - 1]?.time ?? 0)));
    assert.deepEqual(eventsOf(viewing, "moqt:control_message_parsed")[1], {
      stream_id: 0,
      message: {
        type: "subscribe",
        request_id: 0,
        track_namespace: [{ value: "live" }],
        track_name: { value: "video" },
        number_of_parameters: 1,
        parameters: [{ name: "subscriber_priority", value: 7 }],
      },
    });
    for (const [text, verb] of [[publishing, "parsed"], [viewing, "created"]]) {
      const [{ stream_id, group_id }] = eventsOf(text, `moqt:subgroup_header_${verb}`);
      const objects = eventsOf(text, `moqt:subgroup_object_${verb}`).slice(0, 2)
        .map((each) => [each.stream_id, each.object_id_delta, each.object_payload_length]);
      assert.deepEqual([group_id, objects], [5, [[stream_id, 0, 3], [stream_id, 2, 2]]]);
      assert.equal(eventsOf(text, `moqt:object_datagram_${verb}`)[0].group_id, "18446744073709551615");
    }
    assert.equal(eventsOf(viewing, "moqt:fetch_object_created")[0].object_payload_length, 3);
    const { tracks, totals } = await summaryOf(viewing);
    assert.deepEqual(tracks.map(({ name, sent }) => [name, sent]), [["video", totals.sent]]);
  },
);

rigTest("no payload, Property, token, query or reason reaches a trace", async (rig) => {
  const value = Buffer.from("SECRET");
  const tokens = [{ use: "value", type: 0, value }];
  const pairs = encodePairs([{ type: 0x3801, value }]);
  const traces = await traced(rig, {}, async () => {
    const options = { path: "/room?label=ci&jwt=SECRET&other=SECRET", tokens };
    const publisher = await rig.publisher({ tokens }, { ...options, properties: new TrackProperties(pairs) });
    const viewer = await rig.subscriber({ tokens: [{ use: "register", alias: 1, type: 0, value }] }, options);
    viewer.update({ tokens });
    publisher.subgroup(0, { hasProperties: true }).object(0, { payload: value, properties: pairs }).fin();
    publisher.datagram({ group: 1, object: 0 }, { payload: value, properties: pairs });
    await rig.settle();
    await rig.settled(viewer.peer.fetch(TRACK, { tokens }));
    publisher.peer.onRequest = (request) =>
      request.send({ kind: "REQUEST_ERROR", error: new RequestError(1, "SECRET") });
    await rig.settled(publisher.peer.announce("other"));
    await rig.settled(viewer.peer.subscribe("other/track"));
    publisher.done(2, "SECRET");
    await rig.settle(3000);
    for (const { session } of rig.hub.peers) session.sendGoAway({ uri: "https://next.test/?jwt=SECRET" });
    await rig.settled(viewer.peer.subscribe(TRACK, { fill: { tokens } }));
    await rig.settled(publisher.peer.connection.close(1, "SECRET"));
  });
  assert.equal(traces.length, 2);
  for (const text of traces) {
    for (
      const type of ["authorization_token", "goaway", "request_error", "publish_done", "properties_length"]
    ) {
      assert.ok(text.includes(`"${type}"`), type);
    }
    assert.doesNotMatch(
      text,
      new RegExp(`SECRET|${value.toString("hex")}|${value.toString("base64")}|83\\D+69`),
    );
    const { label, path } = (await summaryOf(text)).session;
    assert.deepEqual([label, path], ["ci", "/room"]);
  }
});

rigTest("a token that has strayed into the path or the label reaches no trace", async (rig) => {
  const paths = ["/room&jwt=SECRET", "/room%3Fjwt=SECRET", "/?label=ci?jwt=SECRET", "/SECRET?jwt=SECRET"];
  const traces = await traced(rig, {}, async () => {
    for (const path of paths) await rig.subscriber({}, { path });
  });
  assert.deepEqual(traces.map((text) => text.includes("SECRET")), paths.map(() => false));
});

rigTest("a session that is refused leaves no trace", async (rig) => {
  assert.deepEqual(await traced(rig, { authorize: () => false }, () => rig.subscriber()), []);
});
