import assert from "node:assert/strict";
import { Profiles } from "../../lib/relay/profiles.ts";
import { ThreadControl } from "../../lib/relay/thread/control.ts";
import { parseProfile, shippedProfile, shippedProfiles } from "../../lib/shape/mod.ts";

const plan = (name, toml = "") => parseProfile(toml, { name });
const query = (name) => new URLSearchParams({ profile: name });

Deno.test("?profile= never reaches a plan through a shipped name, though a token does", () => {
  const profiles = new Profiles({ shipped: shippedProfiles(), plans: [plan("3g")], clientProfiles: ["3g"] });
  assert.deepEqual(profiles.picked(query("3g")), shippedProfile("3g"));
  assert.deepEqual(profiles.named("3g"), plan("3g"));
});

Deno.test("giving a session the profile that it has starts it over, and only a change to it does so again", () => {
  const profiles = new Profiles({ shipped: shippedProfiles(), plans: [plan("a")] });
  const given = [];
  const peer = {
    session: { isOpen: true, guard: (act) => act() },
    reshape(profile) {
      if (profile !== this.profile) given.push(`${profile.name} ${profile.seed}`);
      this.profile = profile;
    },
  };
  const control = new ThreadControl({}, { profiles, reporter: { peers: new Map([[1, peer]]), view() {} } });
  for (const name of ["commute", "commute", "a", "a"]) control.reshape(1, name);
  for (const toml of ["", "seed = 1"]) profiles.update({ plans: [plan("a", toml)] }, [peer]);
  assert.deepEqual(given, ["commute undefined", "commute undefined", "a undefined", "a undefined", "a 1"]);
});

Deno.test("a reload leaves an unchanged plan as it is, and a removed one to the sessions that have it", () => {
  const profiles = new Profiles({
    shipped: shippedProfiles(),
    plans: [plan("a"), plan("b"), plan("c")],
    clientProfiles: ["a", "b", "c"],
  });
  const [a, running] = [profiles.picked(query("a")), query("c")];
  const c = profiles.picked(running);
  profiles.update({ plans: [plan("a"), plan("b", "seed = 1")] }, []);
  assert.equal(profiles.picked(query("a")), a);
  assert.equal(profiles.picked(query("b")).seed, 1);
  assert.equal(profiles.picked(running), c);
  assert.throws(() => profiles.picked(query("c")), /may pick a, b$/);
});
