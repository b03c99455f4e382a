import { Buffer } from "node:buffer";
import { type Clock, within } from "../clock.ts";
import { OptionError } from "../option_error.ts";
import { messageOf } from "../transport/log.ts";
import { VERSION } from "../version.ts";
import type { Disk } from "./disk.ts";
import { FILE_SCHEMA, MOQT_SCHEMA, record, SLUICE_SCHEMA } from "./format.ts";
import { type Part, Space } from "./space.ts";
import { ENDING_BYTES, type FileContext, TraceFile } from "./trace_file.ts";
import { MAX_PENDING, WriteQueue } from "./write_queue.ts";

/** How long a relay that closes waits for the disk. */
export const CLOSE_MS = 10_000;

/** The bounds of a folder of traces, in bytes, and its clock. */
export interface FolderOptions {
  readonly clock: Clock;
  readonly fileSize: number;
  readonly dirSize: number;
  readonly part?: Part;
}

/** The folder in which one relay writes a file for each session. */
export class TraceFolder {
  readonly #context: FileContext;
  /** Session IDs begin at 1 in every process, so a file's name has this too. */
  readonly #run = crypto.randomUUID().slice(0, 8);

  private constructor(disk: Disk, { clock, fileSize, dirSize, part }: FolderOptions) {
    const space = new Space(disk, dirSize / (part?.count ?? 1));
    this.#context = { clock, disk, space, fileSize, queue: new WriteQueue(clock, space) };
  }

  /** Makes the folder if it is missing. Rejects with an OptionError if no file can be written there. */
  static async open(disk: Disk, options: FolderOptions): Promise<TraceFolder> {
    const folder = new TraceFolder(disk, options);
    try {
      await disk.make();
      const probe = `.sluice-${folder.#run}`;
      await disk.create(probe);
      await disk.remove(probe);
      await folder.#context.space.scan(options.part);
    } catch (error) {
      throw new OptionError([`traceDir: cannot write traces in ${disk.path}: ${causeOf(error)}`]);
    }
    return folder;
  }

  /** Begins a session's file, unless there is no room even for its header and its totals. */
  begin({ id, isServer }: { id: number; isServer: boolean }): TraceFile | undefined {
    const { space, queue } = this.#context;
    const now = new Date().toISOString();
    const name = `sluice-${now.replace(/[-:]|\.\d+/g, "")}-${this.#run}-${id}`;
    const header = record({
      file_schema: FILE_SCHEMA,
      serialization_format: "application/qlog+json-seq",
      title: `Session ${id}`,
      trace: {
        event_schemas: [MOQT_SCHEMA, SLUICE_SCHEMA],
        vantage_point: { name: `sluice/${VERSION}`, type: isServer ? "server" : "client" },
        common_fields: {
          group_id: name,
          time_format: "relative_to_epoch",
          reference_time: { clock_type: "monotonic", epoch: "unknown", wall_clock_time: now },
        },
      },
    });
    // Headers and totals have memory beyond that of events, so that a session which begins in a gap gets its file.
    if (queue.pending >= MAX_PENDING * 1.25) {
      return void queue.warn("New sessions get no trace: too much waits for the disk");
    }
    if (!space.claim(Buffer.byteLength(header) + ENDING_BYTES)) {
      return void queue.warn("New sessions get no trace: running sessions fill the trace folder's size");
    }
    return new TraceFile(this.#context, `${name}.sqlog`, header);
  }

  /** Writes all that waits. Every file must have been ended. */
  async close(): Promise<void> {
    const { clock, queue } = this.#context;
    await within(clock, CLOSE_MS, queue.close());
    if (queue.pending > 0) queue.warn(`Traces are incomplete: ${queue.pending} bytes were never written`);
  }
}

function causeOf(error: unknown): string {
  if (error instanceof Deno.errors.NotCapable) return "run Deno with --allow-read and --allow-write for it";
  if (error instanceof Deno.errors.AlreadyExists) return "it is not a folder";
  // Deno appends the error number and the path.
  return messageOf(error).replace(/ \(os error \d+\).*/s, "");
}
