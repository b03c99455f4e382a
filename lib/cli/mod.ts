/**
 * The command line: one file for each command.
 * @module
 */

import { Command, CommanderError } from "commander";
import { ProfileError } from "../shape/mod.ts";
import { VERSION } from "../version.ts";
import { flushLog } from "./logging.ts";
import { describe, say } from "./report.ts";
import { UsageError } from "./usage.ts";

/** Each command is loaded only if it is wanted, so that a relay holds none of the others. */
const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  serve: async () => (await import("./commands/serve.ts")).serveCommand(),
  pub: async () => (await import("./commands/pub.ts")).pubCommand(),
  sub: async () => (await import("./commands/sub.ts")).subCommand(),
  fetch: async () => (await import("./commands/fetch.ts")).fetchCommand(),
  check: async () => (await import("./commands/check.ts")).checkCommand(),
  demo: async () => (await import("./commands/demo.ts")).demoCommand(),
  keygen: async () => (await import("./commands/keygen.ts")).keygenCommand(),
  token: async () => (await import("./commands/token.ts")).tokenCommand(),
  bench: async () => (await import("./commands/bench.ts")).benchCommand(),
  trace: async () => (await import("./commands/trace.ts")).traceCommand(),
};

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
  const first = named ? args[0]! : "serve";
  // The help lists every command, and a mistyped one is compared with them all.
  const needsAll = !Object.hasOwn(COMMANDS, first) || args.includes("--help") || args.includes("-h");
  for (const name of needsAll ? Object.keys(COMMANDS) : [first]) {
    const command = await COMMANDS[name]!();
    program.addCommand(command.copyInheritedSettings(program), { isDefault: name === "serve" && !named });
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
