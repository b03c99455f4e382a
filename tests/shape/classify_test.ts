import assert from "node:assert/strict";
import { DEFAULT_CLASS, type ObjectMeta, type ShapeReport } from "../../lib/shape/mod.ts";
import { fromText, MAX_ID } from "../../lib/wire/mod.ts";
import { meta, schedulerOf } from "./support.ts";

type Fields = Partial<ObjectMeta>;

const track = (name: string, ...namespace: string[]): Fields => ({
  track: { namespace, name: fromText(name) },
});
const DATAGRAM: Fields = { kind: "datagram", subgroup: undefined };
const FETCH: Fields = { kind: "fetch", alias: undefined };

const CASES: [match: string, takes: Fields[], leaves: Fields[]][] = [
  ['track = "audio"', [track("audio")], [track("audio2"), track("Audio"), track("")]],
  ['track = "*audio*"', [track("audio"), track("0.audio.m4s")], [track("audi")]],
  ['track = "a*b*c"', [track("abc"), track("abbcbc"), track("a*b*c")], [track("abcb"), track("ac")]],
  ['track = "vidéo.?"', [track("vidéo.?")], [track("vidéo.1"), track("video.?")]],
  ['namespace = "live/*"', [track("", "live", "a"), track("", "live", "a", "b")], [track("", "live")]],
  ["alias = 2", [{ alias: 2 }], [{ alias: 3 }, FETCH]],
  ['group = "3-7"', [{ group: 3 }, { group: 7 }], [{ group: 2 }, { group: 8 }]],
  ['group = "3-"', [{ group: 3 }, { group: MAX_ID }], [{ group: 2 }]],
  ['group = "18446744073709551614"', [{ group: 2n ** 64n - 2n }], [{ group: MAX_ID }]],
  ["group = 9007199254740993", [{ group: 2n ** 53n + 1n }], [{ group: 2n ** 53n }]],
  ["subgroup = [1, 2]", [{ subgroup: 1 }, { subgroup: 2 }], [{ subgroup: 0 }, DATAGRAM]],
  ["object = 0", [{ object: 0 }], [{ object: 1 }]],
  ['priority = "0 - 63"', [{ priority: 0 }, { priority: 63 }], [{ priority: 64 }]],
  ['kind = "fetch"', [FETCH], [{}, DATAGRAM]],
  ['kind = ["subgroup", "datagram"]', [{}, DATAGRAM], [FETCH]],
  ["every = 3", [{ object: 0 }, { object: 9 }, { object: MAX_ID }], [{ object: 4 }, { object: 2n ** 63n }]],
  ['track = "video", object = 6', [{}], [{ object: 7 }, track("audio")]],
];

for (const [match, takes, leaves] of CASES) {
  Deno.test(`a class with ${match} takes what fits and leaves the rest to the default`, () => {
    const scheduler = schedulerOf(`class = [{ name = "it", match = { ${match} } }]`);
    for (const fields of takes) assert.equal(scheduler.classify(meta(fields)).name, "it");
    for (const fields of leaves) assert.equal(scheduler.classify(meta(fields)).name, DEFAULT_CLASS);
  });
}

function classifyAll(toml: string, objects: Fields[]) {
  const reports: ShapeReport[] = [];
  const scheduler = schedulerOf(toml, { report: (report) => reports.push(report) });
  return { names: objects.map((fields) => scheduler.classify(meta(fields)).name), reports };
}

Deno.test("the first class that matches wins", () => {
  const toml = 'class = [{ name = "key", match.object = 0 }, { name = "rest" }]';
  assert.deepEqual(classifyAll(toml, [{ object: 0 }, {}]), { names: ["key", "rest"], reports: [] });
});

Deno.test("a missing field is reported once for each class and field, and only where it decided", () => {
  const toml = `class = [
    { name = "a", match = { alias = 1, subgroup = 0 } },
    { name = "b", match = { subgroup = 0 } },
    { name = "c", match = { subgroup = 1, track = "other" } },
  ]`;
  assert.deepEqual(classifyAll(toml, [DATAGRAM, FETCH, DATAGRAM, FETCH]).reports, [
    { kind: "unmatchable", shapeClass: "a", field: "subgroup" },
    { kind: "unmatchable", shapeClass: "b", field: "subgroup" },
    { kind: "unmatchable", shapeClass: "a", field: "alias" },
  ]);
});

Deno.test("traffic that passes all of a profile's buckets is reported once", () => {
  const toml = 'bucket = [{ name = "b" }]\nclass = [{ name = "key", bucket = "b", match.object = 0 }]';
  assert.deepEqual(classifyAll(toml, [{ object: 0 }]).reports, []);
  assert.deepEqual(classifyAll(toml, [{}, {}]).reports, [{ kind: "unshaped", shapeClass: DEFAULT_CLASS }]);
});
