import assert from "node:assert/strict";
import { limitsOf } from "../../lib/limits.ts";
import { HandshakePlaces } from "../../lib/transport/handshake_places.ts";

const placesFor = (handshakes) => new HandshakePlaces(limitsOf({ handshakes }));

Deno.test("Packets in an address's name take no place from clients that prove it", () => {
  const places = placesFor(8);
  const take = (proven) => places.take({ host: "192.0.2.1", proven }) !== undefined;
  assert.deepEqual([false, false, false, true, true, true].map(take), [true, true, false, true, true, false]);
});

Deno.test("An IPv6 /64 has one share of the handshakes", () => {
  const places = placesFor(8);
  const hosts = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:0:1::1"];
  const taken = hosts.map((host) => places.take({ host, proven: true }) !== undefined);
  assert.deepEqual(taken, [true, true, false, true]);
});

Deno.test("Ten thousand handshakes that have ended hold no place", () => {
  const places = placesFor(1);
  for (let i = 0; i < 10_000; i++) {
    const source = { host: `192.0.2.${i % 3}`, proven: false };
    const leave = places.take(source);
    assert.equal(places.take({ ...source, host: "198.51.100.1" }), undefined);
    leave();
  }
});
