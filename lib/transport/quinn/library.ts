/** The engine's C interface, which src/ffi.rs implements. */

import { messageOf } from "../log.ts";
import { libraryFile } from "./library_file.ts";

/** The version of the interface that is declared here. */
const VERSION = 2;

/** What a call returns that failed, that must be tried again after an event, or whose connection is gone. */
export const NONE = -1;

/** The kinds of events, as src/events.rs describes them. */
export const Kind = {
  incoming: 0,
  connected: 1,
  closed: 2,
  offered: 3,
  readable: 4,
  written: 5,
  stopped: 6,
  drained: 7,
  receipt: 8,
} as const;

/** The answers to a new client. */
export const Verdict = { accept: 0, retry: 1, refuse: 2 } as const;

/** The buffer that the library fills with bytes or text. What is in it must be copied before the next call. */
export const scratch: Uint8Array<ArrayBuffer> = new Uint8Array(1 << 16);

const LINK = ["pointer", "u32"] as const;
const STREAM = [...LINK, "f64"] as const;
const BYTES = ["buffer", "u32"] as const;

const SYMBOLS = {
  sluice_version: { parameters: [], result: "u32" },
  sluice_create: { parameters: [], result: "pointer" },
  sluice_destroy: { parameters: ["pointer"], result: "void" },
  sluice_bind: { parameters: ["pointer", ...BYTES, "u16", "bool"], result: "f64" },
  sluice_configure: { parameters: ["pointer", ...BYTES, "bool", "u32"], result: "f64" },
  sluice_wait: { parameters: ["pointer", "u32"], result: "void", nonblocking: true },
  sluice_flush: { parameters: ["pointer"], result: "void" },
  sluice_halt: { parameters: ["pointer"], result: "void" },
  sluice_link_count: { parameters: ["pointer"], result: "u32" },
  sluice_take_events: { parameters: ["pointer", "buffer"], result: "u32" },
  sluice_next_text: { parameters: ["pointer", "buffer"], result: "u32" },
  sluice_answer: { parameters: [...LINK, "u32"], result: "void" },
  sluice_open: { parameters: [...LINK, "bool", "i32"], result: "f64" },
  sluice_accept: { parameters: [...LINK, "bool"], result: "f64" },
  sluice_write: { parameters: [...STREAM, ...BYTES], result: "f64" },
  sluice_finish: { parameters: STREAM, result: "void" },
  sluice_reset: { parameters: [...STREAM, "f64"], result: "void" },
  sluice_set_order: { parameters: [...STREAM, "i32"], result: "void" },
  sluice_undelivered: { parameters: STREAM, result: "f64" },
  sluice_read: { parameters: [...STREAM, "buffer"], result: "f64" },
  sluice_stop: { parameters: [...STREAM, "f64"], result: "void" },
  sluice_max_datagram_size: { parameters: LINK, result: "f64" },
  sluice_send_datagram: { parameters: [...LINK, ...BYTES], result: "f64" },
  sluice_read_datagram: { parameters: [...LINK, "buffer"], result: "f64" },
  sluice_figures: { parameters: [...LINK, "buffer"], result: "f64" },
  sluice_watch_drain: { parameters: [...LINK, "f64"], result: "void" },
  sluice_ask_receipt: { parameters: [...LINK, "u32", "bool"], result: "void" },
  sluice_close: { parameters: [...LINK, "f64", ...BYTES], result: "void" },
} as const;

/** The library's functions. */
export type Library = Deno.DynamicLibrary<typeof SYMBOLS>["symbols"];

let loaded: Library | undefined;

/** Loads the library, once for each thread and for good. Throws an Error of one line if it cannot. */
export function loadLibrary(): Library {
  if (loaded) return loaded;
  const path = libraryFile();
  try {
    const { symbols } = Deno.dlopen(path, SYMBOLS);
    if (symbols.sluice_version() !== VERSION) throw new Error("it belongs to another version of Sluice");
    return loaded = symbols;
  } catch (error) {
    const cause = messageOf(error).replaceAll(/\s+/g, " ");
    throw new Error(`quinn cannot be loaded from ${path}, so run \`deno task engine\`: ${cause}`, {
      cause: error,
    });
  }
}
