import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as wire from "../../lib/wire/mod.ts";
import { assertSame, bytes, controlStream, type Drain, fetchStream, subgroupStream } from "./support.ts";

/** How many bytes `run` asks for with `new Uint8Array(length)`. */
function allocated(run: () => void): number {
  const original = Uint8Array;
  let total = 0;
  globalThis.Uint8Array = new Proxy(original, {
    construct(target, args) {
      if (typeof args[0] === "number") total += args[0];
      return Reflect.construct(target, args);
    },
  });
  try {
    run();
  } finally {
    globalThis.Uint8Array = original;
  }
  return total;
}

Deno.test("a declared length allocates nothing, and memory then follows the bytes that come", async () => {
  const lengths = fc.integer({ min: 2 ** 20, max: 2 ** 32 - 1 });
  await fc.assert(
    fc.property(lengths, fc.integer({ min: 1, max: 300 }), (length, size) => {
      const declared = `f0${length.toString(16).padStart(8, "0")}`;
      const streams: [Drain, string][] = [
        [controlStream(), "03 ffff"],
        [subgroupStream(Infinity), `30 01 02  00 ${declared}`],
        [subgroupStream(Infinity), "31 01 02  00 c0ffff"],
        [fetchStream(false, Infinity), `1c 00 00 80 ${declared}`],
        [fetchStream(false, Infinity), "3c 00 00 80 c0ffff"],
      ];
      for (const [drain, hex] of streams) {
        const [input, head, chunk] = [new wire.Assembler(), bytes(hex), new Uint8Array(size)];
        const feed = (...chunks: Uint8Array[]) =>
          allocated(() => {
            for (const each of chunks) {
              input.push(each);
              drain(input, []);
            }
          });
        assert.equal(feed(head), 0);
        const total = feed(...Array(50).fill(chunk));
        assert.ok(total > 0 && total <= 4 * (head.length + 50 * size), `${total} bytes for ${hex}`);
      }
    }),
    { seed: 22, numRuns: 50 },
  );
});

Deno.test("chunks that pile up unread are not copied anew with each one", () => {
  const [input, chunk] = [new wire.Assembler(), new Uint8Array(100)];
  const total = allocated(() => {
    for (let count = 0; count < 1000; count++) input.push(chunk);
  });
  assert.equal(input.length, 100_000);
  assert.ok(total <= 400_000, `${total} bytes`);
});

Deno.test("later chunks change neither a view that was handed out nor the memory around a chunk", () => {
  const [input, memory] = [new wire.Assembler(), bytes("01 02 03 ee ee")];
  input.push(memory.subarray(0, 3));
  const first = input.takeBytes(2);
  assert.equal(input.takeBytes(3), undefined);
  for (const hex of ["04", "", "05", "06"]) input.push(bytes(hex));
  const second = input.takeBytes(3);
  input.push(bytes("07 08"));
  assertSame(
    [first, second, input.takeBytes(3), memory],
    ["0102", "030405", "060708", "010203eeee"].map((hex) => bytes(hex)),
  );
});
