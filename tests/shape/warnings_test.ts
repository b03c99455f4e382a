import assert from "node:assert/strict";
import { parseProfile, SHIPPED_PROFILES, shippedProfile, warningsOf } from "../../lib/shape/mod.ts";

const classes = (...matches) =>
  matches.map((match, at) => `[[class]]\nname = "c${at}"\nmatch = { ${match} }\n`).join("");
const warned = (toml) => warningsOf(parseProfile(toml));

Deno.test("no shipped profile has a warning", () => {
  assert.deepEqual(SHIPPED_PROFILES.flatMap((name) => warningsOf(shippedProfile(name))), []);
});

Deno.test("a bucket, rank or weight that does nothing is warned of", () => {
  const cases: [string, RegExp][] = [
    ['bucket = [{ name = "link", rate = "1Mbps" }]', /^bucket\["link"\]: no class uses it/],
    ['bucket = [{ name = "link" }]\nclass = [{ name = "a", bucket = "link" }]', /it has no rate/],
    ['class = [{ name = "a", weight = 2 }]', /^class\["a"\].weight: .* "weighted"$/],
    ['discipline = "fifo"\nclass = [{ name = "a", rank = 2 }]', /^class\["a"\].rank: .* "strict"$/],
  ];
  for (const [toml, warning] of cases) assert.match(warned(toml).join("\n"), warning);
});

Deno.test("a class is warned of if earlier ones take all its Objects between them", () => {
  for (
    const matches of [
      ['priority = "0-127"', 'priority = "128-255"', ""],
      ['kind = ["subgroup", "fetch"]', 'kind = "datagram"', 'track = "a"'],
      ["object = 0", 'object = "1-", group = "0-9"', 'group = "10-"', ""],
      ["subgroup = 0", 'subgroup = "1-"', 'kind = "subgroup"'],
      ["every = 2", "object = 4"],
    ]
  ) {
    const last = `class["c${
      matches.length - 1
    }"].match: can never match: the classes that come first take it all`;
    assert.deepEqual(warned(classes(...matches)), [last]);
  }
});

Deno.test("a class that has any Object left is not warned of", () => {
  for (
    const matches of [
      ['priority = "0-127"', 'priority = "129-255"', ""],
      ["subgroup = 0", 'subgroup = "1-"', ""],
      ['alias = "0-5"', 'alias = "6-"', ""],
      ['object = 0, track = "a"', 'object = "1-"', ""],
      ["every = 2", 'object = "4-5"'],
    ]
  ) assert.deepEqual(warned(classes(...matches)), []);
});
