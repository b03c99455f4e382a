import type { StoredObject, TrackStore } from "@sluice/moqt";

/** The room's messages, one to a line of a file. Message number N is the only Object of Group N. */
export class History implements TrackStore {
  readonly #file: string;
  readonly #lines: string[];

  constructor(file: string) {
    Deno.writeTextFileSync(file, "", { append: true });
    this.#file = file;
    this.#lines = Deno.readTextFileSync(file).split("\n").slice(0, -1);
  }

  get length(): number {
    return this.#lines.length;
  }

  get largest(): TrackStore["largest"] {
    return this.length > 0 ? { group: this.length - 1, object: 0 } : undefined;
  }

  /** Keeps a message, and gives it as a payload. */
  add(message: { name: string; text: string }): Uint8Array {
    const line = JSON.stringify(message);
    Deno.writeTextFileSync(this.#file, `${line}\n`, { append: true });
    this.#lines.push(line);
    return new TextEncoder().encode(line);
  }

  *read({ from, to }: Parameters<TrackStore["read"]>[0]): Iterable<StoredObject> {
    for (let group = Number(from.group); group <= to.group && group < this.length; group++) {
      yield { group, object: 0, payload: new TextEncoder().encode(this.#lines[group]) };
    }
  }
}
