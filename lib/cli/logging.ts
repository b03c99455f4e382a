import { configureSync, type LogLevel, type LogRecord } from "@logtape/logtape";
import { escapeControls } from "../escape.ts";

const LEVELS: readonly LogLevel[] = ["debug", "info", "warning", "error"];

/** Reads a level's name. Throws a RangeError that lists them. */
export function parseLogLevel(text: string): LogLevel {
  const name = text.toLowerCase().replace(/^warn$/, "warning");
  const level = LEVELS.find((each) => each === name);
  if (!level) throw new RangeError(`write one of ${LEVELS.join(", ")}`);
  return level;
}

/** Sends the log to standard error, one line for each record. */
export function startLogging(lowestLevel: LogLevel): void {
  configureSync({
    sinks: { stderr: (record) => console.error("%s", format(record)) },
    loggers: [
      { category: "sluice", lowestLevel, sinks: ["stderr"] },
      { category: ["logtape", "meta"], lowestLevel: "warning", sinks: ["stderr"] },
    ],
  });
}

function format({ timestamp, level, category, message, properties }: LogRecord): string {
  const source = category[1] === "session" ? `session ${properties.session}` : category.at(-1);
  const text = message.map((part) => typeof part === "string" ? part : Deno.inspect(part)).join("");
  return `${new Date(timestamp).toISOString()} ${level.toUpperCase()} ${source}: ${escapeControls(text)}`;
}
