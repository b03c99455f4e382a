import assert from "node:assert/strict";
import { Assembler, SubgroupParser } from "../../lib/wire/mod.ts";

const PAYLOAD = new Array(100).fill(7);
const FRAME = [0, 100, ...PAYLOAD];

/** The Bodies that these reads of a stream without Properties give. */
function bodiesOf(...chunks) {
  const [input, parser, bodies] = [new Assembler(), new SubgroupParser({ hasProperties: false }, 1000), []];
  for (const chunk of chunks) {
    input.push(chunk);
    while (parser.parse(input, { begin() {}, object: (_, body) => bodies.push(body) }));
  }
  return bodies;
}

Deno.test("a read that is exactly one Object is kept, and later reads leave it alone", () => {
  const chunk = Uint8Array.from(FRAME);
  const [first] = bodiesOf(chunk, Uint8Array.of(0, 2, 9), Uint8Array.of(9));
  assert.equal(first.frame, chunk);
  assert.deepEqual([...first.frame], FRAME);
});

Deno.test("any other read gives the usual frame, in a buffer of just its size", () => {
  const reads = {
    "a skipped ID": Uint8Array.of(5, 100, ...PAYLOAD),
    "a length that is not in its shortest form": Uint8Array.of(0, 0x80, 100, ...PAYLOAD),
    "two Objects": Uint8Array.of(...FRAME, ...FRAME),
    "a view of a larger buffer": Uint8Array.of(...FRAME, 1).subarray(0, FRAME.length),
  };
  for (const [name, chunk] of Object.entries(reads)) {
    const [{ frame }] = bodiesOf(chunk);
    assert.deepEqual([...new Uint8Array(frame.buffer)], FRAME, name);
  }
});
