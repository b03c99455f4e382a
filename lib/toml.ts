import { parse, TomlError } from "smol-toml";

/** Reads TOML. Throws a SyntaxError of one line that names the file, the place and the cause. */
export function parseToml(text: string, file: string): Record<string, unknown> {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message is an excerpt of several lines.
    const why = error.message.split("\n")[0]!.replace(/^Invalid TOML document: /, "");
    throw new SyntaxError(`${file}: line ${error.line}, column ${error.column}: not valid TOML: ${why}`);
  }
}
