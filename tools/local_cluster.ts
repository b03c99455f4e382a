/** `deno task cluster [PORT]` runs a Redis server and three nodes on loopback, until it is interrupted. */

import { FLAGS, sourceWith } from "../tests/support/cli.ts";
import { findProgram } from "../tests/support/programs.ts";

const NODES = 3;

const INSTALL = `this needs redis-server or valkey-server on PATH. Install one:
  Debian, Ubuntu  sudo apt-get install redis-server
  Fedora          sudo dnf install valkey
  macOS           brew install valkey`;

/** The child processes, in the order in which they are to be ended. */
const children: Deno.ChildProcess[] = [];
let stopping: Promise<never> | undefined;

/** Ends the children one by one, so that the nodes leave the directory before Redis stops. */
function stop(code: number): Promise<never> {
  return stopping ??= (async () => {
    for (const child of children) {
      const deadline = setTimeout(() => signal(child, "SIGKILL"), 3000);
      signal(child, "SIGINT");
      await child.status;
      clearTimeout(deadline);
    }
    Deno.exit(code);
  })();
}

function signal(child: Deno.ChildProcess, name: Deno.Signal): void {
  try {
    child.kill(name);
  } catch {
    // It has exited already.
  }
}

/** Resolves with the child's process ID once it prints `ready`. A later exit is no error: the user may kill a node. */
async function start(
  name: string,
  { command, ready }: { command: string[]; ready: string },
): Promise<number> {
  if (stopping) await stopping;
  const child = new Deno.Command(command[0]!, {
    args: command.slice(1),
    // The user's settings are meant for another relay.
    clearEnv: true,
    env: Object.fromEntries(
      Object.entries(Deno.env.toObject()).filter(([key]) => !key.startsWith("SLUICE_")),
    ),
    stdin: "null",
    stdout: "piped",
    // Otherwise the terminal's Ctrl-C would reach all the children at once.
    detached: true,
  }).spawn();
  children.unshift(child);
  const output = child.stdout.pipeThrough(new TextDecoderStream());
  let text = "";
  for await (const chunk of output.values({ preventCancel: true })) {
    if ((text += chunk).includes(ready)) break;
  }
  if (!text.includes(ready)) throw new Error(`${name} did not start\n${text}`.trimEnd());
  output.pipeTo(new WritableStream()).then(() => stopping || console.log(`${name} has ended`));
  return child.pid;
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

async function run(first: number): Promise<void> {
  const server = findProgram("redis-server") ?? findProgram("valkey-server");
  if (!server) throw new Error(INSTALL);
  const directory = `redis://127.0.0.1:${freePort()}`;
  const settings = {
    bind: "127.0.0.1",
    port: new URL(directory).port,
    save: "",
    dbfilename: crypto.randomUUID(),
  };
  const pid = await start("The directory", {
    command: [server, ...Object.entries(settings).flatMap(([key, value]) => [`--${key}`, value])],
    ready: "Ready to accept connections",
  });
  const lines = [`Directory  ${directory}  process ${pid}`];
  const addresses = Array.from({ length: NODES }, (_, index) => `localhost:${first + index}`);
  for (const [index, address] of addresses.entries()) {
    const name = `Node ${index + 1}`;
    const flags = ["--listen", address, "--http", address, "--cluster", directory, "--log-level", "warning"];
    const pid = await start(name, { command: [...sourceWith(FLAGS), ...flags], ready: "Fingerprint" })
      .catch((error) =>
        Promise.reject(new Error(`${error.message}. For other ports: deno task cluster PORT`))
      );
    lines.push(`${name}     moqt://${address}  page http://${address}  process ${pid}`);
  }
  console.log(`${lines.join("\n")}

Run these in two more terminals, and type lines into the second:
  deno task sluice sub moqt://${addresses.at(-1)} room --track chat
  deno task sluice pub moqt://${addresses[0]} room --track chat

"kill PROCESS" drains a node, and Ctrl-C ends them all.`);
}

const first = Number(Deno.args[0] ?? 4443);
if (Deno.args.length > 1 || !Number.isInteger(first) || first < 1 || first + NODES > 2 ** 16) {
  console.error(`usage: deno task cluster [PORT], where the nodes take PORT and the next ${NODES - 1}`);
  Deno.exit(2);
}
for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) {
  Deno.addSignalListener(name, () => stop(0));
}
await run(first).catch((error) => {
  if (!stopping) console.error(error.message);
  return stop(1);
});
