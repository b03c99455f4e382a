import { configureSync, type LogLevel, type LogRecord } from "@logtape/logtape";
import { systemClock } from "../clock.ts";
import { escapeControls } from "../escape.ts";
import { PROCESS_COUNTS } from "../meter.ts";
import { throttled } from "./log_throttle.ts";
import { LogWriter } from "./log_writer.ts";

/** The levels, from the most talkative. */
export const LOG_LEVELS = ["debug", "info", "warning", "error"] as const;

/** How a record can be written. */
export const LOG_FORMATS = ["text", "json"] as const;

/** Characters of one value beyond this are cut off. */
const MAX_VALUE = 2000;

/** How long an exit waits for the reader of the log. */
const FLUSH_MS = 1000;

/** Deno writes on another thread, so a reader that has stopped blocks that thread alone. */
const writer = new LogWriter(Deno.stderr, (lines) => PROCESS_COUNTS.droppedLogLines += lines);

/** Resolves once the log has been written, or its reader has had long enough. */
export function flushLog(): Promise<void> {
  return writer.flush(systemClock, FLUSH_MS);
}

/** Sends the log to standard error, one line for each record. */
export function startLogging(lowestLevel: LogLevel, format: typeof LOG_FORMATS[number] = "text"): void {
  const write = (record: LogRecord) => writer.write(escapeControls(FORMATTERS[format](record)));
  configureSync({
    reset: true,
    sinks: { stderr: throttled(write, systemClock) },
    loggers: [
      { category: "sluice", lowestLevel, sinks: ["stderr"] },
      { category: ["logtape", "meta"], lowestLevel: "warning", sinks: ["stderr"] },
    ],
  });
}

const FORMATTERS = {
  text({ timestamp, level, category, message, properties }: LogRecord): string {
    const source = category[1] === "session" ? `session ${properties.session}` : category.at(-1);
    return `${new Date(timestamp).toISOString()} ${level.toUpperCase()} ${source}: ${
      message.map(textOf).join("")
    }`;
  },
  json({ timestamp, level, category, message, properties }: LogRecord): string {
    const fields = Object.entries(properties).map((
      [key, value],
    ) => [key, typeof value === "number" ? value : textOf(value)]);
    const head = {
      time: new Date(timestamp),
      level,
      source: category.at(-1),
      message: message.map(textOf).join(""),
    };
    // The fixed fields are given twice, so that they come first and no property replaces them.
    return JSON.stringify(Object.assign({ ...head }, Object.fromEntries(fields), head));
  },
};

function textOf(value: unknown): string {
  const text = typeof value === "string" ? value : Deno.inspect(value, { breakLength: Infinity });
  return text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}...` : text;
}
