/** The file operations that traces need. All run off the relay's thread, and none keeps a file open. */

import { Buffer } from "node:buffer";
import { join } from "node:path";

/** A regular file as it stands on the disk. */
export interface Entry {
  readonly size: number;
  /** When it was last written, in milliseconds since 1970. */
  readonly modified: number;
}

/** One folder. Each method but `make` and `list` takes the name of a file in it. */
export class Disk {
  constructor(readonly path: string) {}

  async make(): Promise<void> {
    await Deno.mkdir(this.path, { recursive: true });
  }

  async *list(): AsyncGenerator<string> {
    for await (const { name } of Deno.readDir(this.path)) yield name;
  }

  /** Gives nothing for a link or a folder. */
  async stat(name: string): Promise<Entry | undefined> {
    const { isFile, size, mtime } = await Deno.lstat(join(this.path, name));
    return isFile ? { size, modified: Number(mtime) } : undefined;
  }

  /** The text of a file's first bytes. */
  async peek(name: string, bytes: number): Promise<string> {
    using file = await Deno.open(join(this.path, name));
    const buffer = Buffer.alloc(bytes);
    return buffer.toString("utf8", 0, await file.read(buffer) ?? 0);
  }

  /** Rejects if the file exists. */
  create(name: string): Promise<void> {
    return Deno.writeTextFile(join(this.path, name), "", { createNew: true });
  }

  /** Rejects if the file has gone. */
  append(name: string, text: string): Promise<void> {
    return Deno.writeTextFile(join(this.path, name), text, { append: true, create: false });
  }

  truncate(name: string, size: number): Promise<void> {
    return Deno.truncate(join(this.path, name), size);
  }

  remove(name: string): Promise<void> {
    return Deno.remove(join(this.path, name));
  }
}
