import { createReadStream, fstatSync, openSync } from "node:fs";
import { unreadable } from "../usage.ts";

/** A file or standard input, opened. */
export interface Input {
  /** Absent for standard input. */
  readonly path?: string;
  readonly descriptor: number;
  /** Absent unless it is a regular file, which standard input is after `< FILE`. */
  readonly size?: number;
  chunks(): AsyncIterable<Uint8Array>;
}

/** Opens the file, or standard input if `name` is absent or `-`. Throws a UsageError if it cannot be read. */
export function openInput(name?: string): Input {
  const path = name === "-" ? undefined : name;
  try {
    // Deno's errors are the ones that `unreadable` puts into words.
    if (path !== undefined) Deno.statSync(path);
    const descriptor = path === undefined ? 0 : openSync(path, "r");
    const stat = fstatSync(descriptor);
    if (stat.isDirectory()) throw new Error("it is a directory");
    return {
      path,
      descriptor,
      size: stat.isFile() ? stat.size : undefined,
      chunks: () => path === undefined ? Deno.stdin.readable : createReadStream(path, { fd: descriptor }),
    };
  } catch (error) {
    throw unreadable(path ?? "standard input", error);
  }
}
