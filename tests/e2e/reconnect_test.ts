import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { systemClock } from "../../lib/clock.ts";
import { Hub } from "../../lib/hub/mod.ts";
import { memoryBytes, openMovie } from "../../lib/media/mod.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { listen, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { protocolsOf } from "../../lib/wire/mod.ts";
import { DEMO, fragments } from "../media/support.ts";
import { serve, Sluice } from "../support/cli.ts";

const certificate = await selfSignedCertificate({ hosts: ["127.0.0.1"] });

/** A relay whose sessions the test can send away. */
function bareRelay() {
  const hub = new Hub({ clock: systemClock });
  const listener = listen({
    hostname: "127.0.0.1",
    port: 0,
    certificate,
    protocols: protocolsOf(),
    async onConnection(connection) {
      const session = await hub.open(connection);
      if (session) hub.attach(session, { profile: UNSHAPED });
    },
  });
  const close = () => hub.close().finally(() => listener.close());
  return { hub, url: `moqt://127.0.0.1:${listener.port}`, [Symbol.asyncDispose]: close };
}

/** The frames of each track in what `sub` wrote. */
async function tracksOf(sub: Sluice) {
  const movie = await openMovie(memoryBytes(sub.stdout.bytes));
  const frames = await Array.fromAsync(movie.frames());
  return movie.tracks.map((track) => frames.filter((each) => each.track === track));
}

Deno.test("pub and sub follow GOAWAY to another relay with no frame lost or repeated", async () => {
  await using first = bareRelay();
  await using second = bareRelay();
  const place = [first.url, "film", "--fingerprint", certificate.sha256];
  await using pub = new Sluice(["pub", ...place, "--loop", fileURLToPath(DEMO)]);
  await using sub = new Sluice(["sub", ...place]);
  await fragments(sub, 10);
  const sessions = [...first.hub.peers].map(({ session }) => session);
  for (const session of sessions) session.sendGoAway({ uri: second.url });
  await Promise.all(sessions.map(({ closed }) => closed));
  await fragments(sub, 10);
  for (const { code, stderr } of [await pub.kill("SIGINT"), await sub.exited]) {
    assert.match(stderr, /going away: moving to a new session\nsluice: reconnected\n$/);
    assert.equal(code, 0);
  }
  for (const samples of await tracksOf(sub)) {
    assert.ok(samples.length > 60);
    const ends = samples.slice(0, -1).map(({ time, duration }) => time + duration);
    assert.deepEqual(samples.slice(1).map(({ time }) => time), ends);
  }
});

Deno.test("media and lines both go on after the relay restarts", async () => {
  await using relay = await serve(["--drain-timeout", "100ms"]);
  const [film, chat] = [[relay.moqt, "film"], [relay.https, "room", "--track", "chat"]];
  await using player = new Sluice(["sub", ...film]);
  await using reader = new Sluice(["sub", ...chat]);
  await using camera = new Sluice(["pub", ...film, "--loop", fileURLToPath(DEMO)]);
  await using writer = new Sluice(["pub", ...chat]);
  await writer.write("before\n");
  await Promise.all([reader.stdout.until(/before\n/), fragments(player, 10)]);
  await relay.kill("SIGTERM");
  await writer.write("during\n");

  const [udp, http] = [relay.moqt, relay.http].map((url) => new URL(url).host);
  await using _again = await serve(["--listen", udp!, "--http", http!]);
  await Promise.all([player, reader, camera, writer].map(({ stderr }) => stderr.until(/reconnected/)));
  await writer.write("after\n");
  await fragments(player, 10);
  const outcomes = [
    await writer.finish(),
    await reader.exited,
    await camera.kill("SIGINT"),
    await player.exited,
  ];
  assert.deepEqual(outcomes.map(({ code }) => code), [0, 0, 0, 0]);
  assert.equal(reader.stdout.text, "before\nduring\nafter\n");
  const [video] = await tracksOf(player);
  for (const [at, { time, key }] of video!.entries()) {
    const end = at === 0 ? -1 : video![at - 1]!.time + video![at - 1]!.duration;
    assert.ok(time === end || (time > end && key), `frame ${at} follows neither its predecessor nor a gap`);
  }
});

Deno.test("while the relay is away, Ctrl-C ends sub cleanly, and the end of its input fails pub", async () => {
  await using relay = await serve(["--drain-timeout", "100ms"]);
  await using sub = new Sluice(["sub", relay.moqt, "room", "--track", "chat"]);
  await using pub = new Sluice(["pub", relay.moqt, "room", "--track", "chat"]);
  await pub.write("first\n");
  await sub.stdout.until(/first\n/);
  await relay.kill("SIGTERM");
  await Promise.all([pub, sub].map(({ stderr }) => stderr.until(/going away/)));
  assert.equal((await sub.kill("SIGINT")).code, 0);
  const { code, stderr } = await pub.finish();
  assert.match(stderr, /the input ended while the relay was out of reach\n$/);
  assert.equal(code, 1);
});
