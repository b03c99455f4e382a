/**
 * The command line: one file for each command.
 * @module
 */

import { Command, CommanderError } from "commander";
import { ProfileError } from "../shape/mod.ts";
import { VERSION } from "../version.ts";
import { benchCommand } from "./commands/bench.ts";
import { checkCommand } from "./commands/check.ts";
import { demoCommand } from "./commands/demo.ts";
import { fetchCommand } from "./commands/fetch.ts";
import { keygenCommand } from "./commands/keygen.ts";
import { pubCommand } from "./commands/pub.ts";
import { flushLog } from "./logging.ts";
import { describe, say } from "./report.ts";
import { serveCommand } from "./commands/serve.ts";
import { subCommand } from "./commands/sub.ts";
import { tokenCommand } from "./commands/token.ts";
import { traceCommand } from "./commands/trace.ts";
import { UsageError } from "./usage.ts";

const COMMANDS: readonly (() => Command)[] = [
  serveCommand,
  pubCommand,
  subCommand,
  fetchCommand,
  checkCommand,
  demoCommand,
  keygenCommand,
  tokenCommand,
  benchCommand,
  traceCommand,
];

/** Runs one command and gives its exit status: 0 done, 1 failed, 2 wrong usage or configuration. */
export async function run(args: readonly string[]): Promise<number> {
  const program = new Command("sluice")
    .description("A Media over QUIC relay. With no command it runs `serve`.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({
      outputError: (text) => say(text.replace(/^error: /, "").trim().replaceAll("\n", " ")),
    });
  // A mistyped command is reported as one, and not as a stray argument of `serve`.
  const named = args.length > 0 && !args[0]!.startsWith("-");
  for (const build of COMMANDS) {
    program.addCommand(build().copyInheritedSettings(program), {
      isDefault: build === serveCommand && !named,
    });
  }
  try {
    await program.parseAsync(args, { from: "user" }).finally(flushLog);
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (error instanceof ProfileError || error instanceof UsageError) {
      for (const fault of error.faults) say(fault);
      return 2;
    }
    say(describe(error));
    return 1;
  }
}
