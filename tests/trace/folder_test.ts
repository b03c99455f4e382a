import assert from "node:assert/strict";
import { Disk, TraceFolder } from "../../lib/trace/mod.ts";
import { CLOSE_MS } from "../../lib/trace/trace_folder.ts";
import { FLUSH, MAX_PENDING } from "../../lib/trace/write_queue.ts";
import { folderWith } from "../support/folder.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { eventsOf, MemoryDisk, recordsOf, summaryOf } from "./support.ts";

const NONE = { objects: 0, bytes: 0 };
const TOTALS = { close: "NO_ERROR", received: NONE, sent: NONE, dropped: NONE, sheds: 0, timeouts: 7 };

async function open({ disk = new MemoryDisk(), fileSize = 2 ** 30, dirSize = 2 ** 30 } = {}) {
  const clock = new VirtualClock();
  const folder = await TraceFolder.open(disk, { clock, fileSize, dirSize });
  let id = 0;
  const begin = () => folder.begin({ id: ++id, isServer: true });
  return { disk, clock, folder, begin, flush: () => clock.advance(FLUSH.ms + 1) };
}

function fill(file, events, bytes = 1000) {
  for (let n = 0; n < events; n++) file.add("test:event", () => ({ n, text: "x".repeat(bytes) }));
  return file;
}

const end = (file, details) => file.end("sluice:session_ended", TOTALS, details);

Deno.test("a file that reaches its size says so, and still ends with the totals", async () => {
  const { disk, folder, begin } = await open({ fileSize: 65536 });
  const file = fill(begin(), 100);
  file.add("test:event", () => assert.fail("an event that is left out is not made"));
  end(file, { classes: Array(5000).fill("too many") });
  await folder.close();
  const text = disk.files.get(file.name);
  assert.ok(text.length <= 65536 && text.length > 60_000);
  const [cut, ended] = recordsOf(text).slice(-2);
  assert.deepEqual([cut.name, cut.data], ["sluice:trace_cut", { cause: "file_size" }]);
  const events = eventsOf(text, "test:event").length;
  assert.deepEqual(ended.data, { ...TOTALS, events, events_omitted: 101 - events });
  const { complete, problems, totals } = await summaryOf(text);
  assert.deepEqual([complete, totals.timeouts], [false, 7]);
  assert.match(problems[0], /cut at 0.0 s: the file reached --trace-file-size/);
});

Deno.test("ten thousand sessions keep the folder within its size, with few files open", async () => {
  const { disk, clock, folder, begin, flush } = await open({ dirSize: 2 ** 22 });
  const running = fill(begin(), 1);
  let last;
  for (let round = 0; round < 20; round++) {
    for (let n = 0; n < 500; n++) end(last = fill(begin(), 1));
    await flush();
    assert.ok(disk.bytes <= 2 ** 22 && disk.files.size <= 1024);
  }
  end(running);
  await folder.close();
  for (const { name } of [running, last]) assert.ok((await summaryOf(disk.files.get(name))).complete);
  assert.deepEqual([disk.mostBusy, clock.pending], [4, 0]);
});

Deno.test("running sessions that fill the folder are cut, and a new one gets a file once they have ended", async () => {
  const { disk, folder, begin, flush } = await open({ dirSize: 65536 });
  const first = fill(begin(), 100);
  assert.equal(begin(), undefined);
  end(first);
  await flush();
  assert.deepEqual(eventsOf(disk.files.get(first.name), "sluice:trace_cut"), [{ cause: "folder_size" }]);
  const next = fill(begin(), 10);
  end(next);
  await folder.close();
  assert.deepEqual([...disk.files.keys()], [next.name]);
});

Deno.test("a disk that hangs costs bounded memory, and leaves a counted gap", async () => {
  const { disk, folder, begin, flush } = await open();
  const hang = Promise.withResolvers();
  disk.ready = hang.promise;
  const file = begin();
  for (let round = 0; round < 4; round++) {
    fill(file, 100, 100_000);
    await flush();
  }
  hang.resolve();
  await flush();
  await flush();
  assert.ok(disk.bytes < MAX_PENDING + 101_000);
  end(fill(file, 1));
  await folder.close();
  const text = disk.files.get(file.name);
  const [gap, ...others] = eventsOf(text, "sluice:trace_gap");
  assert.deepEqual([gap.cause, gap.events + eventsOf(text, "test:event").length, others], [
    "slow_disk",
    401,
    [],
  ]);
  assert.equal(recordsOf(text).at(-2).name, "test:event");
});

Deno.test("a disk that never answers does not keep the relay from closing", async () => {
  const { disk, clock, folder, begin } = await open();
  disk.ready = new Promise(() => {});
  end(begin());
  let closed = false;
  folder.close().then(() => closed = true);
  await clock.advance(CLOSE_MS);
  assert.deepEqual([closed, clock.pending], [true, 0]);
});

Deno.test("a disk that was full leaves a counted gap and no broken record", async () => {
  const { disk, folder, begin, flush } = await open();
  const file = fill(begin(), 2);
  await flush();
  disk.full = true;
  for (const events of [3, 4, 5]) {
    fill(file, events);
    await flush();
  }
  disk.full = false;
  await flush();
  end(fill(file, 1));
  await folder.close();
  const text = disk.files.get(file.name);
  assert.deepEqual(eventsOf(text, "test:event").map(({ n }) => n), [0, 1, 0, 1, 2, 0]);
  assert.deepEqual(eventsOf(text, "sluice:trace_gap").map(({ cause, events }) => [cause, events]), [
    ["write_failed", 9],
  ]);
});

Deno.test("an ended session's file is given up if the disk stays full", async () => {
  const { disk, clock, begin } = await open();
  disk.full = true;
  end(begin());
  await clock.advance(70_000);
  assert.equal(clock.pending, 0);
});

Deno.test("a trace that is deleted while its session runs stays deleted", async () => {
  const { disk, folder, begin, flush } = await open();
  const file = begin();
  await flush();
  disk.files.clear();
  fill(file, 1);
  await flush();
  end(file);
  await folder.close();
  assert.equal(disk.files.size, 0);
});

Deno.test("a later run adds to the folder, and makes room only from Sluice's own traces", async () => {
  const strangers = {
    "notes.txt": "x".repeat(100_000),
    "sluice-20200101T000000Z-00000000-1.sqlog": "named like a trace",
    "sluice-20200101T000000Z-00000000-2.sqlog/inner": "a folder named like a trace",
  };
  using place = folderWith(strangers);
  const run = async () => {
    const { folder, begin } = await open({ disk: new Disk(place.path), dirSize: 65536 });
    const file = fill(begin(), 25);
    end(file);
    await folder.close();
    return file.name;
  };
  const present = () => new Set([...Deno.readDirSync(place.path)].map(({ name }) => name));
  const first = await run();
  Deno.utimeSync(place.at(first), 1, 1);
  Deno.copyFileSync(place.at(first), place.at("kept.sqlog"));
  const others = ["kept.sqlog", ...Object.keys(strangers).map((name) => name.split("/")[0])];
  const second = await run();
  assert.deepEqual(present(), new Set([...others, first, second]));
  const third = await run();
  assert.deepEqual(present(), new Set([...others, second, third]));
});
