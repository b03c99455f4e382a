/** A sound card that plays into nothing. Firefox runs no AudioContext without one. */

import { existsSync } from "node:fs";
import { Sluice } from "../../../tests/support/cli.ts";
import { folderWith } from "../../../tests/support/folder.ts";
import { findProgram } from "../../../tests/support/programs.ts";
import { until } from "../until.ts";

/** Starts a PulseAudio server on a socket of its own, for as long as `stack` lives. Gives the variables that lead to it. */
export async function soundCard(stack: AsyncDisposableStack): Promise<Record<string, string>> {
  const home = stack.use(folderWith());
  const socket = home.at("socket");
  const modules = ["module-null-sink", `module-native-protocol-unix socket=${socket} auth-anonymous=1`];
  stack.use(
    new Sluice([
      "-n",
      "--exit-idle-time=-1",
      "--use-pid-file=no",
      "--disable-shm",
      ...modules.flatMap((each) => ["-L", each]),
    ], {
      program: [findProgram("pulseaudio")!],
      env: { HOME: home.path, XDG_RUNTIME_DIR: home.path },
      lifetime: 300_000,
    }),
  );
  await until(() => Promise.resolve(existsSync(socket)), Boolean);
  return { PULSE_SERVER: `unix:${socket}` };
}
