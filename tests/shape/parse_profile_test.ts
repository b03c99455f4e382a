import assert from "node:assert/strict";
import { DEFAULT_QUEUE, parseProfile, ProfileError, UNSHAPED } from "../../lib/shape/mod.ts";

const FULL = `seed = 0
discipline = "weighted"

[queue]
max_bytes = "2MiB"
overflow = "drop-tail"

[[bucket]]
name = "link"
rate = "2 Mbit/s"
burst = "32KiB"
steps = [{ at = "10s", rate = "0bit/s" }]
repeat = "1min"

[[class]]
name = "audio"
bucket = "link"
rank = -2
weight = 1.5
delay = "1.5s"
jitter = "500us"
loss = "0.7 %"
match = { track = "audio*", kind = "subgroup" }
queue = { max_objects = 8, max_hold = "200ms", resume_after = "0s" }
`;

function faultsOf(toml: string): readonly string[] {
  try {
    parseProfile(toml, { file: "p.toml" });
    return [];
  } catch (error) {
    if (!(error instanceof ProfileError)) throw error;
    return error.faults;
  }
}

Deno.test("every key is read, and a class's queue overrides the profile's key by key", () => {
  const queue = { ...DEFAULT_QUEUE, maxBytes: 2 ** 21, overflow: "drop-tail" };
  assert.deepEqual(parseProfile(FULL, { file: "plans/gold.toml" }), {
    name: "gold",
    seed: 0,
    discipline: "weighted",
    queue,
    buckets: [{
      name: "link",
      rate: 250_000,
      burst: 32_768,
      steps: [{ at: 10_000, rate: 0 }],
      repeat: 60_000,
    }],
    classes: [{
      name: "audio",
      bucket: "link",
      rank: -2,
      weight: 1.5,
      delay: 1500,
      jitter: 0.5,
      loss: 0.007,
      match: { track: "audio*", kinds: ["subgroup"] },
      queue: { ...queue, maxObjects: 8, maxHold: 200, resumeAfter: 0 },
    }],
  });
});

Deno.test("everything but the names is optional", () => {
  assert.deepEqual(parseProfile("", { name: "unshaped" }), UNSHAPED);
  const { buckets, classes } = parseProfile(`class = [{ name = "c" }]
    bucket = [{ name = "a" }, { name = "b", rate = "8Mbit/s" }]`);
  assert.deepEqual(buckets, [{ name: "a", rate: Infinity, burst: 4096 }, {
    name: "b",
    rate: 1e6,
    burst: 50_000,
  }]);
  assert.deepEqual(classes, [{ name: "c", rank: 0, weight: 1, delay: 0, queue: DEFAULT_QUEUE }]);
});

Deno.test("a byte-order mark and CRLF change nothing", () => {
  assert.deepEqual(parseProfile(`\uFEFF${FULL.replaceAll("\n", "\r\n")}`), parseProfile(FULL));
});

const bucket = (keys: string) => `bucket = [{ name = "b", ${keys} }]`;
const named = (keys: string) => `class = [{ name = "c", ${keys} }]`;
const match = (keys: string) => named(`match = { ${keys} }`);
const pair = (first: string, second: string) =>
  `class = [{ name = "a", match = { ${first} } }, { name = "c", match = { ${second} } }]`;
const SHADOWED = 'class["c"].match: can never match: class "a" comes first';

const REFUSALS: [toml: string, fault: string][] = [
  ["\n[queue]\nmax_hold = 1s", "line 3, column"],
  ["speed = 1", "speed: unknown key: use seed, discipline, queue, bucket, class"],
  ['seed = "7"', "seed: must be a number, without quotes"],
  ['[[class]]\nname = "a"\nloss = 10', 'class["a"].loss: "10" needs a percent sign: write "10%"'],
  ['[[class]]\nname = "a"\nloss = 0.1', 'class["a"].loss: "0.1" is ambiguous: write "10%" or "0.1%"'],
  ['[[class]]\nname = "a"\nloss = "101%"', 'class["a"].loss: "101%" is too large'],
  ['[[class]]\nname = "a"\nloss = "-1%"', 'class["a"].loss: "-1%" is not a percentage'],
  ['[[class]]\nname = "a"\nloss = "0,5%"', 'class["a"].loss: "0,5%" has a decimal comma: write "0.5%"'],
  ['[[class]]\nname = "a"\njitter = 30', 'class["a"].jitter: "30" needs a unit: write 30ms'],
  ['"a\\nb" = 1', "a\\nb: unknown key"],
  [match('trak = "a"'), 'class["c"].match.trak: unknown key: use namespace, track'],
  ['discipline = "fair"', 'discipline: write one of "fifo", "strict", "weighted"'],
  ["queue = 3", "queue: must be a table"],
  ['[class]\nname = "c"', "class: begin each class with [[class]]"],
  ["[[class]]", "class[1].name: is missing"],
  ['class = [{ name = "(default)" }]', 'class["(default)"].name: is reserved'],
  ['bucket = [{ name = "b" }, { name = "b" }]', 'bucket["b"].name: an earlier bucket has the same name'],
  ['class = [{ name = "c", match.alias = 1 }, { name = "c" }]', 'class["c"].name: an earlier class'],
  [named('bucket = "x"'), 'class["c"].bucket: no bucket is named "x"'],
  [named("weight = 0"), 'class["c"].weight: must be more than zero'],
  [named("weight = inf"), 'class["c"].weight: is too large'],
  [named("rank = 1.5"), 'class["c"].rank: must be a whole number'],
  [named("queue.max_objects = 0"), 'class["c"].queue.max_objects: must be more than zero'],
  ['queue.max_bytes = "0B"', "queue.max_bytes: must be more than zero"],
  ["queue.max_hold = 5", 'queue.max_hold: "5" needs a unit'],
  [bucket('rate = "2M"'), 'bucket["b"].rate: "2M" is ambiguous: write 2Mbit/s or 2MB/s'],
  [bucket('steps = [{ at = "1s" }]'), 'bucket["b"].steps[1].rate: is missing'],
  [
    bucket('steps = [{ at = "2s", rate = "1kbps" }, { at = "1s", rate = "1kbps" }]'),
    'bucket["b"].steps[2].at: must be later',
  ],
  [bucket('steps = [{ at = "2s", rate = "1kbps" }], repeat = "2s"'), 'bucket["b"].repeat: must be later'],
  [bucket('repeat = "2s"'), 'bucket["b"].repeat: there are no steps'],
  ...["-1", "1.5", "1e19", '"-3"', '""', '"1-2-3"', "[1]", "[1, 2, 3]", "true"].map((
    range,
  ): [string, string] => [
    match(`group = ${range}`),
    'class["c"].match.group: write a whole number or a range',
  ]),
  [match("group = [7, 3]"), 'class["c"].match.group: the range 7-3 is empty'],
  [match('group = "18446744073709551616"'), 'class["c"].match.group: 18446744073709551616 can never match'],
  [match('priority = "256-"'), 'class["c"].match.priority: 256 can never match'],
  [match("kind = []"), 'class["c"].match.kind: an empty list can never match'],
  [match('kind = "datagram", subgroup = 0'), 'class["c"].match.subgroup: can never match'],
  [match('kind = "fetch", alias = 0'), 'class["c"].match.alias: can never match'],
  [match('object = "1-9", every = 10'), 'class["c"].match.every: can never match'],
  [pair("", "alias = 1"), SHADOWED],
  [pair('track = "*"', ""), SHADOWED],
  [pair('track = "*audio*"', 'track = "audio-*", group = 1'), SHADOWED],
  [pair('priority = "0-255", every = 2', "every = 4"), SHADOWED],
  [pair('kind = ["subgroup", "fetch"]', "subgroup = 1"), SHADOWED],
];

for (const [toml, fault] of REFUSALS) {
  Deno.test(`${JSON.stringify(toml)} is refused with its file and key`, () => {
    const expected = `p.toml: ${fault}`;
    assert.deepEqual(faultsOf(toml).map((line) => line.slice(0, expected.length)), [expected]);
  });
}

Deno.test("a class that an earlier one only overlaps is accepted", () => {
  const overlaps: [string, string][] = [
    ['track = "audio-*"', 'track = "*audio*"'],
    ['subgroup = "0-"', ""],
    ["every = 4", "every = 2"],
    ['group = "0-9"', 'group = "9-10"'],
    ['kind = "fetch"', 'object = "1-10", every = 10'],
  ];
  for (const [first, second] of overlaps) assert.deepEqual(faultsOf(pair(first, second)), []);
});

Deno.test("each fault gets a line of its own", () => {
  assert.equal(faultsOf(`x = 1\ny = 2\n${named("weight = 0, delay = 3")}`).length, 4);
});
