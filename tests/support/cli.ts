/** Sluice's commands as child processes. */

import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import type { Engine } from "../../lib/transport/engine.ts";
import project from "../../deno.json" with { type: "json" };

const MAIN = fileURLToPath(new URL("../../main.ts", import.meta.url));

/** The flags of `deno task start`, so that a command that needs more permissions fails its test. */
export const FLAGS = project.tasks.start.split(" ").filter((word) => word.startsWith("--"));

/** How many workers `serve` and `localRelay` start unless they are told. `deno task workers` sets it. */
export const WORKERS = Number(Deno.env.get("SLUICE_TEST_WORKERS") ?? 1);

/** The engine of the relays that tests start, unless they name one. `deno task engine:test` sets it. */
export const ENGINE = (Deno.env.get("SLUICE_TEST_ENGINE") || "deno") as Engine;

/** The program that is `main.ts` with these flags of Deno's. */
export function sourceWith(flags: readonly string[]): string[] {
  return [Deno.execPath(), "run", "--quiet", "--no-prompt", ...flags, MAIN];
}

/** Everything that a child has written to one pipe. */
export class Capture {
  /** Resolves when the pipe has ended. */
  readonly done: Promise<void>;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #chunks: Uint8Array[] = [];
  #news = Promise.withResolvers<boolean>();

  constructor(stream: ReadableStream<Uint8Array>) {
    this.#reader = stream.getReader();
    this.done = this.#read();
  }

  get bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  get text(): string {
    return this.bytes.toString();
  }

  /** Resolves once the text matches, and rejects if the pipe ends first. */
  async until(pattern: RegExp): Promise<RegExpExecArray> {
    while (true) {
      const match = pattern.exec(this.text);
      if (match) return match;
      if (!await this.#news.promise) throw new Error(`${pattern} never came, only: ${this.text}`);
    }
  }

  /** Closes the pipe, as `head` does. */
  close(): Promise<void> {
    return this.#reader.cancel();
  }

  async #read(): Promise<void> {
    for (let chunk; (chunk = (await this.#reader.read()).value);) {
      this.#chunks.push(chunk);
      this.#news.resolve(true);
      this.#news = Promise.withResolvers();
    }
    this.#news.resolve(false);
  }
}

/** How a command ended. */
export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** How to run a command. */
export interface RunOptions {
  /** Milliseconds after which it is killed. */
  readonly lifetime?: number;
  /** The only `SLUICE_*` variables that it sees, beside `SLUICE_ENGINE` when the tests run on quinn. */
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  /** The program and its first arguments. By default `main.ts`, as `deno task start` runs it. */
  readonly program?: readonly string[];
}

/** A running command. It is killed when it goes out of scope. */
export class Sluice implements AsyncDisposable {
  readonly stdout: Capture;
  readonly stderr: Capture;
  readonly exited: Promise<Outcome>;
  readonly #child: Deno.ChildProcess;
  readonly #stdin: WritableStreamDefaultWriter<Uint8Array>;
  #running = true;

  constructor(
    args: readonly string[],
    { lifetime = 60_000, env, cwd, program = sourceWith(FLAGS) }: RunOptions = {},
  ) {
    const inherited = Object.entries(Deno.env.toObject()).filter(([name]) => !name.startsWith("SLUICE_"));
    if (ENGINE !== "deno") inherited.push(["SLUICE_ENGINE", ENGINE]);
    this.#child = new Deno.Command(program[0]!, {
      args: [...program.slice(1), ...args],
      cwd,
      clearEnv: true,
      env: { ...Object.fromEntries(inherited), NO_COLOR: "1", ...env },
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.#stdin = this.#child.stdin.getWriter();
    this.stdout = new Capture(this.#child.stdout);
    this.stderr = new Capture(this.#child.stderr);
    const deadline = setTimeout(() => this.kill("SIGKILL"), lifetime);
    this.exited = this.#child.status.then(async ({ code }) => {
      this.#running = false;
      clearTimeout(deadline);
      await Promise.all([this.stdout.done, this.stderr.done]);
      return { code, stdout: this.stdout.text, stderr: this.stderr.text };
    });
  }

  get pid(): number {
    return this.#child.pid;
  }

  /** Writes to its standard input. A command may exit without reading it all. */
  async write(data: string | Uint8Array): Promise<void> {
    await this.#stdin.write(typeof data === "string" ? Buffer.from(data) : data).catch(() => {});
  }

  /** Ends its standard input and waits for it to exit. */
  async finish(): Promise<Outcome> {
    await this.#stdin.close().catch(() => {});
    return await this.exited;
  }

  /** Signals it and waits for it to exit. */
  kill(signal: Deno.Signal): Promise<Outcome> {
    try {
      if (this.#running) this.#child.kill(signal);
    } catch {
      // It exited a moment ago.
    }
    return this.exited;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.kill("SIGKILL");
    await this.finish();
  }
}

/** Runs a command to its end. */
export async function sluice(args: readonly string[], input: string | Uint8Array = ""): Promise<Outcome> {
  await using command = new Sluice(args);
  await command.write(input);
  return await command.finish();
}

/** A running `serve`, and what it printed about itself. */
export type Served = Sluice & Readonly<Record<"moqt" | "https" | "http" | "fingerprint", string>>;

/** Starts a relay on free loopback ports. */
export async function serve(flags: readonly string[] = [], options?: RunOptions): Promise<Served> {
  const workers = WORKERS > 1 ? ["--workers", String(WORKERS)] : [];
  const relay = new Sluice(
    ["--listen", "localhost:0", "--http", "localhost:0", ...workers, ...flags],
    options,
  );
  const [, moqt, https, http, fingerprint] = await relay.stdout
    .until(/(moqt:\S+)\s.*(https:\S+)\s.*(http:\S+)\s.*Fingerprint +(\w+)\n/s)
    .catch(async () => Promise.reject(new Error(`serve failed: ${(await relay.finish()).stderr}`)));
  return Object.assign(relay, { moqt: moqt!, https: https!, http: http!, fingerprint: fingerprint! });
}
