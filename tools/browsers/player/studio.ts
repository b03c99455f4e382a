/** A relay, and broadcasts for a player to be measured on. */

import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { SessionView } from "../../../lib/hub/overview.ts";
import { serve, type Served, Sluice } from "../../../tests/support/cli.ts";
import { folderWith } from "../../../tests/support/folder.ts";
import { freePort } from "../ports.ts";

const LONG_LIVED = { lifetime: 400_000 };
const FPS = 30;

/** The bar code's cells. The last says that the frame begins a second, and the others hold the time. */
const CELLS = 20;
const TIME_CODES = 2 ** (CELLS - 1);

/** The live encoder's tone is this loud for the first tenth of each second, and a quarter of that otherwise. */
export const BEEP = 0.6;

/** How long after it was taken a frame with this code was painted, and whether it is the first of its second. */
export function readCode({ code, at }: { code?: number; at: number }): { age: number; marked: boolean } {
  return { age: (at - code! % TIME_CODES) % TIME_CODES, marked: code! >= TIME_CODES };
}

/** A relay that can be restarted on its ports, with its publishers. */
export class Studio implements AsyncDisposable {
  readonly #stack = new AsyncDisposableStack();
  readonly #folder = this.#stack.use(folderWith());
  readonly #address = `127.0.0.1:${freePort()}`;
  readonly origin: string = `http://${this.#address}`;
  relay?: Served;

  async start(...flags: string[]): Promise<void> {
    const addresses = ["--listen", this.#address, "--http", this.#address, "--client-profiles", "all"];
    this.relay = this.#stack.use(await serve([...addresses, ...flags], LONG_LIVED));
  }

  /** The path of a file in a folder that is removed at the end. */
  at(name: string): string {
    return this.#folder.at(name);
  }

  /** Makes a clip with ffmpeg, from a test picture and tones of 440 and 1,320 Hz as its inputs, and gives its path. */
  async encode(name: string, options: string): Promise<string> {
    const inputs = ["testsrc2=size=640x360:rate=30", "sine=440:r=48000", "sine=1320:r=48000"].flatMap((
      each,
    ) => ["-f", "lavfi", "-i", each]);
    const args = ["-v", "error", ...inputs, "-pix_fmt", "yuv420p", ...options.split(" "), this.at(name)];
    const { success, stderr } = await new Deno.Command("ffmpeg", { args }).output();
    if (!success) throw new Error(new TextDecoder().decode(stderr));
    return this.at(name);
  }

  /** Starts `sluice pub` with these arguments after the namespace. */
  publish(broadcast: string, ...rest: string[]): Sluice {
    return this.#stack.use(new Sluice(["pub", `moqt://${this.#address}`, broadcast, ...rest], LONG_LIVED));
  }

  /** Encodes 1.5 Mbit/s live. Each frame has the time at which it was handed to ffmpeg as a bar code. */
  goLive(broadcast: string): Sluice {
    const pub = this.publish(broadcast);
    const tone = `aevalsrc='${BEEP}*if(lt(mod(t,1),0.1),1,0.25)*sin(2*PI*880*t)':s=48000:n=480`;
    const ffmpeg = spawn("ffmpeg", [
      ...`-v error -probesize 32 -f rawvideo -pix_fmt gray -s ${CELLS}x1 -r ${FPS} -i - -f lavfi -i ${tone}`
        .split(" "),
      "-filter_complex",
      `[0]scale=640:16:flags=neighbor[code];testsrc2=size=640x344:rate=${FPS}[scene];[code][scene]vstack,format=yuv420p`,
      ..."-c:v libx264 -preset ultrafast -tune zerolatency -threads 1 -g 30 -b:v 1500k -maxrate 1500k -bufsize 500k"
        .split(" "),
      ..."-c:a aac -f mp4 -movflags frag_every_frame+empty_moov+delay_moov+default_base_moof -".split(" "),
    ], { stdio: ["pipe", "pipe", "inherit"] });
    let running = true;
    ffmpeg.stdin.on("error", () => {});
    ffmpeg.stdout.on("data", (chunk) => pub.write(chunk));
    pub.exited.then(() => [running] = [false, ffmpeg.kill("SIGKILL")]);
    (async () => {
      for (
        let index = 0, began = performance.now();
        running;
        await sleep(Math.max(0, began + ++index * 1000 / FPS - performance.now()))
      ) {
        const code = Date.now() % TIME_CODES + (index % FPS === 0 ? TIME_CODES : 0);
        ffmpeg.stdin.write(Uint8Array.from({ length: CELLS }, (_, cell) => code >> cell & 1 ? 255 : 0));
      }
    })();
    return pub;
  }

  async api<T>(route: string): Promise<T> {
    return await (await fetch(`${this.origin}/api/${route}`)).json();
  }

  /** Gives the newest browser's session a shipped profile. */
  async reshape(profile: string): Promise<void> {
    const { id } = (await this.api<SessionView[]>("sessions")).findLast(({ transport }) =>
      transport !== "quic"
    )!;
    await (await fetch(`${this.origin}/api/sessions/${id}/profile`, { method: "PUT", body: profile })).text();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#stack.disposeAsync();
  }
}

/** ffmpeg's options for H.264 at this many kbit/s, as video stream `index`. */
export function h264(kbits: number, index = 0): string {
  const own = (option: string, value: string) => `-${option}:v:${index} ${value}`;
  const rate = `${kbits}k`;
  return [
    own("c", "libx264"),
    own("preset", "ultrafast"),
    own("b", rate),
    own("maxrate", rate),
    own("bufsize", `${kbits / 2}k`),
  ].join(" ");
}

/** Two renditions, 640 and 320 wide, of 1,500 and 300 kbit/s, and two languages. */
export const LADDER: string =
  `-t 4 -map 0 -map 0 -map 1 -map 2 ${h264(1500)} ${h264(300, 1)} -s:v:1 320x180 -g 30 -c:a aac ` +
  "-b:a 64k -metadata:s:a:0 language=eng -metadata:s:a:1 language=fra";
