/** A Worker's log goes through the first thread, where the application has set up its own. */

import { configureSync, getLogger, getLogLevels, type LogLevel, type LogRecord } from "@logtape/logtape";
import { PROCESS_COUNTS } from "../../meter.ts";

/** Records are dropped, and counted, while so many have yet to be taken. */
const MAX_PENDING = 10_000;

/** What a Worker asks. */
export interface LogCalls {
  log(record: LogRecord): void;
}

/** Logs the Workers' records. */
export const LOG_CALLS: LogCalls = { log: ({ category, ...record }) => getLogger(category).emit(record) };

/** The lowest level that this thread would log. */
export function lowestLogLevel(): LogLevel {
  const loggers = ["relay", "session"].map((name) => getLogger(["sluice", name]));
  return getLogLevels().find((level) => loggers.some((logger) => logger.isEnabledFor(level))) ?? "fatal";
}

/** Sends this thread's records from that level on to `log`. */
export function forwardLog(lowestLevel: LogLevel, log: (record: LogRecord) => Promise<void>): void {
  let pending = 0;
  const forward = ({ category, level, timestamp, message, rawMessage, properties }: LogRecord) => {
    if (pending === MAX_PENDING) return void PROCESS_COUNTS.droppedLogLines++;
    pending++;
    log({
      ...{ category, level, timestamp, rawMessage },
      message: message.map(plain),
      properties: Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, plain(value)])),
    }).catch(() => PROCESS_COUNTS.droppedLogLines++).finally(() => pending--);
  };
  configureSync({
    sinks: { forward },
    loggers: [
      { category: "sluice", lowestLevel, sinks: ["forward"] },
      { category: ["logtape", "meta"], lowestLevel: "warning", sinks: ["forward"] },
    ],
  });
}

/** Not every object can be sent to another thread, so each goes as the text that the log would make of it. */
function plain(value: unknown): unknown {
  return Object(value) === value ? Deno.inspect(value, { breakLength: Infinity }) : value;
}
