/** Reading traces in tests, and a disk in memory. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { Disk } from "../../lib/trace/mod.ts";
import { Analysis } from "../../lib/trace/reading/mod.ts";

/** The records of a file, which must be well-formed JSON-SEQ. */
export function recordsOf(text) {
  const [before, ...records] = text.split("\x1e");
  assert.equal(before, "");
  assert.ok(records.every((record) => record.endsWith("\n")));
  return records.map((record) => JSON.parse(record));
}

/** The data of the events with this name. */
export function eventsOf(text, name) {
  return recordsOf(text).filter((record) => record.name === name).map(({ data }) => data);
}

/** The text of each file in a folder, in the order of the sessions. */
export function tracesIn(path) {
  const id = (name) => Number(/(\d+)\.sqlog$/.exec(name)[1]);
  return [...Deno.readDirSync(path)].map(({ name }) => name).sort((a, b) => id(a) - id(b))
    .map((name) => Deno.readTextFileSync(join(path, name)));
}

export async function summaryOf(content) {
  return (await Analysis.of(new Blob([content]).stream())).summary();
}

/** A folder in memory, which can hang or be full. */
export class MemoryDisk extends Disk {
  files = new Map();
  /** Appends wait for this. */
  ready = Promise.resolve();
  full = false;
  busy = 0;
  mostBusy = 0;

  constructor() {
    super("memory");
  }

  get bytes() {
    return this.files.values().reduce((sum, text) => sum + text.length, 0);
  }

  async make() {}

  async *list() {
    yield* this.files.keys();
  }

  stat(name) {
    return Promise.resolve({ size: this.files.get(name).length, modified: 0 });
  }

  peek(name, bytes) {
    return Promise.resolve(this.files.get(name).slice(0, bytes));
  }

  create(name) {
    assert.ok(!this.files.has(name));
    return Promise.resolve(void this.files.set(name, ""));
  }

  async append(name, text) {
    this.mostBusy = Math.max(this.mostBusy, ++this.busy);
    await this.ready;
    this.busy--;
    if (!this.files.has(name)) throw new Deno.errors.NotFound(name);
    this.files.set(name, this.files.get(name) + (this.full ? text.slice(0, 7) : text));
    if (this.full) throw new Error("No space left on device");
  }

  truncate(name, size) {
    return Promise.resolve(void this.files.set(name, this.files.get(name).slice(0, size)));
  }

  remove(name) {
    return Promise.resolve(void this.files.delete(name));
  }
}
