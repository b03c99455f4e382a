import { textOfFile } from "../text_file.ts";
import { parseToml } from "../toml.ts";
import { messageOf } from "../transport/log.ts";

/** Wrong usage or configuration, which exits with status 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
  /** One line for each fault. */
  readonly faults: readonly string[];

  constructor(faults: string | readonly string[], options?: ErrorOptions) {
    super([faults].flat().join("; "), options);
    this.faults = [faults].flat();
  }
}

/** Makes a parser's refusal a {@linkcode UsageError} that names the flag or argument. */
export function parserOf<T>(name: string, parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw new UsageError(`${name}: ${error.message}`, { cause: error });
    }
  };
}

/** The error for a file that was named on the command line and cannot be read. */
export function unreadable(file: string, error: unknown): UsageError {
  return new UsageError(`cannot read ${file}: ${causeOf(error)}`, { cause: error });
}

/** Why a file could not be read, without the error number and the path that Deno appends. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/ \(os error \d+\).*/s, "");
}

/** The text of a file that was named on the command line, without a byte-order mark. */
export async function readText(file: string): Promise<string> {
  return await Deno.readFile(file).then(textOfFile).catch((error) => Promise.reject(unreadable(file, error)));
}

/** The document in a TOML file that was named on the command line. */
export async function readToml(file: string): Promise<Record<string, unknown>> {
  const text = await readText(file);
  try {
    return parseToml(text, file);
  } catch (error) {
    throw new UsageError(messageOf(error), { cause: error });
  }
}
