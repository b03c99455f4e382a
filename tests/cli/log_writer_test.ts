import assert from "node:assert/strict";
import { LogWriter } from "../../lib/cli/log_writer.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";

Deno.test("a reader that has stopped costs a bounded backlog, a count and a bounded wait at exit", async () => {
  const clock = new VirtualClock();
  const reading = Promise.withResolvers();
  let [text, dropped] = ["", 0];
  const write = async (bytes) => {
    await reading.promise;
    const taken = bytes.subarray(0, 50_000);
    text += new TextDecoder().decode(taken);
    return taken.length;
  };
  const writer = new LogWriter({ write }, (lines) => dropped += lines);
  const line = (index) => String(index).padEnd(1023);
  for (let index = 0; index < 10_000; index++) writer.write(line(index));
  assert.equal(dropped, 10_000 - 1024);
  await clock.run(writer.flush(clock, 1000));
  assert.deepEqual([clock.now(), text], [1000, ""]);

  reading.resolve();
  await clock.run(writer.flush(clock, 1000));
  writer.write("later");
  await clock.run(writer.flush(clock, 1000));
  assert.deepEqual(text.split("\n"), [
    ...Array.from({ length: 1024 }, (_, index) => line(index)),
    "later",
    "",
  ]);
  assert.equal(clock.now(), 1000);
});

Deno.test("lines for a reader that has gone are counted as dropped", async () => {
  let dropped = 0;
  const writer = new LogWriter(
    { write: () => Promise.reject(new Error("broken pipe")) },
    (lines) => dropped += lines,
  );
  for (const line of ["a", "b", "c"]) writer.write(line);
  await writer.flush(new VirtualClock(), 1000);
  assert.equal(dropped, 3);
});
