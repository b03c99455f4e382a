import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertSame,
  at,
  controlStream,
  type Drain,
  fetchStream,
  MAX,
  SAFE,
  subgroupStream,
} from "./support.ts";

const runs = (numRuns: number) => ({ seed: 22, numRuns });

/** Integers of every width, crowded around the powers of two. */
const big = fc.oneof(
  fc.bigInt({ min: 0n, max: 300n }),
  fc.bigInt({ min: 0n, max: MAX }),
  fc.tuple(
    fc.constantFrom(7n, 14n, 21n, 28n, 32n, 35n, 42n, 49n, 53n, 56n, 64n),
    fc.bigInt({ min: -2n, max: 2n }),
  )
    .map(([bits, offset]) => 2n ** bits + offset).filter((value) => value <= MAX),
);
const canonical = (value: bigint) => value <= SAFE ? Number(value) : value;
const id = big.map(canonical);
const ids = fc.uniqueArray(id, { minLength: 1, maxLength: 5 }).map((list) => list.sort(wire.compareIds));
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const octets = fc.uint8Array({ maxLength: 20 });
const byte = fc.nat(255);
const location = fc.record({ group: id, object: id });
const pairs = fc.array(fc.tuple(big, id, octets), { maxLength: 2 }).map((list) =>
  wire.encodePairs(
    list.map(([type, even, odd]) => ({ type: canonical(type | 0x80n), value: type % 2n ? odd : even })),
  )
);
const content = fc.record({ payload: octets, properties: pairs }).map((fields) => new wire.Body(fields));

const namespace = fc.array(fc.string({ minLength: 1 }), { maxLength: 3 });
const track = fc.record({ namespace, name: fc.string() });
const tokens = fc.array(fc.record({ use: fc.constant("register"), alias: id, type: id, value: octets }), {
  minLength: 1,
  maxLength: 2,
});
const filter = fc.oneof(
  fc.constant({ kind: "next" }),
  fc.record({ kind: fc.constant("relative"), groups: id }),
  fc.tuple(ids, id, id).map(([groups, first, last]) => ({
    kind: "absolute",
    start: at(groups[0]!, first),
    end: at(groups.at(-1)!, last),
  })),
);
const objectFilters = fc.array(
  fc.record({ set: byte, ranges: ids.map((list) => [{ start: list[0], end: list.at(-1) }]) }),
  { maxLength: 2 },
);
const fill = fc.record({
  fillTimeout: maybe(fc.nat()),
  filter: maybe(filter),
  objectFilters: maybe(objectFilters),
});
const params = fc.record({
  tokens,
  largest: location,
  forward: fc.boolean(),
  priority: byte,
  filter,
  fill,
  objectFilters,
  newGroup: id,
  prefix: namespace,
}, { requiredKeys: [] });
const properties = pairs.map((list) => new wire.TrackProperties(list));
const kind = (...kinds: string[]) => fc.constantFrom(...kinds);
const message = fc.oneof(
  fc.record({ kind: kind("SETUP"), tokens, path: fc.constant("/a?b"), authority: fc.constant("[::1]:1") }),
  fc.record({ kind: kind("GOAWAY"), uri: fc.string(), timeout: fc.nat() }),
  fc.record({ kind: kind("SUBSCRIBE", "FETCH", "TRACK_STATUS"), id, track, params }),
  fc.record({ kind: kind("PUBLISH"), id, track, alias: id, params, properties }),
  fc.record({ kind: kind("FETCH_OK"), endOfTrack: fc.boolean(), end: location, params, properties }),
  fc.record({
    kind: kind("PUBLISH_DONE"),
    code: fc.nat(),
    streams: id,
    reason: fc.string({ unit: "binary" }),
  }),
  fc.record({ kind: kind("PUBLISH_NAMESPACE", "SUBSCRIBE_TRACKS"), id, prefix: namespace, params }),
  fc.record({
    kind: kind("REQUEST_ERROR"),
    error: track.map((to) => new wire.RequestError(0x34, "", { redirect: { uri: "m:", track: to } })),
  }),
) as fc.Arbitrary<wire.Message>;

/** A valid stream: its bytes, what they mean, and a way to make a parser for them. */
interface Sample {
  readonly data: Uint8Array;
  readonly items: unknown[];
  readonly open: () => Drain;
}

const control = fc.tuple(
  fc.constantFrom(...[20, 21, 22].map((number) => wire.draftOf(`moqt-${number}`))),
  fc.array(message, { minLength: 1, maxLength: 3 }),
)
  .map(([draft, items]): Sample => ({
    data: Buffer.concat(items.map((each) => wire.encodeMessage(each, draft))),
    items,
    open: () => controlStream(draft),
  }));

const subgroup = fc.tuple(
  fc.record({
    alias: id,
    group: id,
    subgroup: maybe(id),
    priority: maybe(byte),
    hasProperties: fc.boolean(),
    endsGroup: fc.boolean(),
    first: fc.boolean(),
  }),
  ids,
  fc.array(content, { minLength: 5, maxLength: 5 }),
).map(([header, list, bodies]): Sample => {
  const encoder = new wire.SubgroupEncoder(header);
  const objects = list.map((object, index) => {
    const whole = bodies[index]!;
    return [object, header.hasProperties ? whole : new wire.Body({ payload: whole.payload })] as const;
  });
  const data = Buffer.concat(objects.map((each) => encoder.encode(...each)));
  return { data, items: [header, ...objects], open: () => subgroupStream() };
});

const fetchFields = fc.oneof(
  fc.record({ subgroup: maybe(id), priority: fc.nat(2), body: content }),
  fc.record({ cause: fc.constantFrom("absent" as const, "unknown" as const, "timed-out" as const) }),
);
const fetched = fc.tuple(fc.boolean(), ids, ids, fc.array(fetchFields, { minLength: 1, maxLength: 4 })).map(
  ([descending, groups, objects, fields]): Sample => {
    const items = (descending ? groups.toReversed() : groups)
      .flatMap((group) => objects.map((object) => at(group, object)))
      .map((place, index) => ({ ...place, ...fields[index % fields.length]! }));
    const [writer, encoder] = [new wire.Writer(), new wire.FetchEncoder(descending)];
    for (const each of items) encoder.write(writer, each);
    return { data: writer.finish(), items, open: () => fetchStream(descending) };
  },
);

const datagram = fc.record({
  alias: id,
  group: id,
  object: id,
  priority: maybe(byte),
  endsGroup: fc.boolean(),
  body: content,
});
const slices = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1, maxLength: 6 });
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.uint8Array({ maxLength: 2 })), {
  minLength: 1,
  maxLength: 3,
});

function mutate(data: Uint8Array, changes: [number, number, Uint8Array][]): Uint8Array {
  const result = [...data];
  for (const [place, removed, added] of changes) result.splice(place % data.length, removed, ...added);
  return Uint8Array.from(result);
}

/** What a stream gives when it comes in slices of these sizes. An error that a peer may not cause is thrown. */
function outcome(drain: Drain, data: Uint8Array, sizes: number[]) {
  const [input, found] = [new wire.Assembler(), []];
  let midObject = false;
  try {
    for (let start = 0, turn = 0; start < data.length; turn++) {
      input.push(data.subarray(start, start += sizes[turn % sizes.length]!));
      midObject = drain(input, found);
    }
    return { found, midObject, waiting: input.length };
  } catch (error) {
    if (error instanceof wire.SessionError) return { found, code: error.code };
    if (error instanceof wire.TooLarge) return { found, tooLarge: true };
    throw error;
  }
}

function assertSlicingIsUnseen(open: () => Drain, data: Uint8Array, sizes: number[]): void {
  assertSame(outcome(open(), data, sizes), outcome(open(), data, [Infinity]));
}

for (const [name, sample] of Object.entries({ control, subgroup, fetch: fetched })) {
  Deno.test(`a ${name} stream gives back what was written, however it is sliced`, async () => {
    await fc.assert(
      fc.property(sample, slices, ({ data, items, open }, sizes) => {
        for (const each of [sizes, [1], [Infinity]]) {
          assertSame(outcome(open(), data, each), { found: items, midObject: false, waiting: 0 });
        }
      }),
      runs(200),
    );
  });

  Deno.test(`a mutated ${name} stream gives values, a wait, a SessionError or TooLarge, however it is sliced`, async () => {
    await fc.assert(
      fc.property(
        sample,
        fc.array(edits, { minLength: 5, maxLength: 5 }),
        slices,
        ({ data, open }, variants, sizes) => {
          for (const changes of variants) assertSlicingIsUnseen(open, mutate(data, changes), sizes);
        },
      ),
      runs(300),
    );
  });
}

/** Mostly small bytes, which get further into a parser than uniform ones. */
const noise = fc.array(fc.oneof(fc.nat(3), fc.nat(0x40), byte), { maxLength: 40, size: "max" }).map((list) =>
  Uint8Array.from(list)
);

Deno.test("random bytes on any stream give values, a wait, a SessionError or TooLarge", async () => {
  const types = Object.values(wire.MESSAGES).map(({ type }) => type);
  await fc.assert(
    fc.property(
      noise,
      slices,
      fc.constantFrom(...types),
      fc.constantFrom(...wire.DRAFTS),
      (data, sizes, type, draft) => {
        for (const open of [controlStream, subgroupStream, fetchStream]) {
          assertSlicingIsUnseen(
            open,
            data,
            sizes,
          );
        }
        const inFrame = new wire.Writer().varint(type).u16(data.length).bytes(data).finish();
        assertSlicingIsUnseen(() => controlStream(draft), inFrame, sizes);
      },
    ),
    runs(1500),
  );
});

Deno.test("a datagram gives back what was written, and a random or mutated one a value or a SessionError", async () => {
  await fc.assert(
    fc.property(datagram, edits, noise, (value, changes, random) => {
      const data = wire.encodeDatagram(value);
      assertSame(wire.decodeDatagram(data), value);
      for (const input of [mutate(data, changes), random]) {
        try {
          wire.decodeDatagram(input);
        } catch (error) {
          if (!(error instanceof wire.SessionError)) throw error;
        }
      }
    }),
    runs(1000),
  );
});

Deno.test("an ID keeps its value and its one form through a varint, a sum and a difference", async () => {
  await fc.assert(
    fc.property(big, big, (a, b) => {
      const [x, y] = [canonical(a), canonical(b)];
      assert.equal(wire.toId(a), x);
      assert.equal(new wire.Reader(new wire.Writer().varint(x).finish()).varint(), x);
      assert.equal(wire.add(x, y), canonical(a + b));
      assert.equal(wire.subtract(wire.add(x, y), y), x);
      assert.equal(wire.compareIds(x, y), Math.sign(Number(a - b)));
    }),
    runs(2000),
  );
});
