import assert from "node:assert/strict";
import { Profiles } from "../../lib/relay/profiles.ts";
import { parseProfile, shippedProfile } from "../../lib/shape/mod.ts";

const plan = (name, toml = "") => parseProfile(toml, { name });
const query = (name) => new URLSearchParams({ profile: name });

Deno.test("?profile= never reaches a plan through a shipped name, though a token does", () => {
  const profiles = new Profiles({ plans: [plan("3g")], clientProfiles: ["3g"] });
  assert.deepEqual(profiles.picked(query("3g")), shippedProfile("3g"));
  assert.deepEqual(profiles.named("3g"), plan("3g"));
});

Deno.test("a reload leaves an unchanged plan as it is, and a removed one to the sessions that have it", () => {
  const profiles = new Profiles({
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
