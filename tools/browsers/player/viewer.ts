/** A `<sluice-player>` on a page of another origin, and what is seen and heard of it. */

import type { Status } from "../../../lib/web/player/status.ts";
import type { Browser } from "../launchers/mod.ts";
import { until } from "../until.ts";
import probe from "./probe.js" with { type: "text" };

/** A block of samples whose peak is under this is silent. */
const SILENT = 0.002;

/** A picture that stands for longer than this is frozen. */
const FROZEN_MS = 200;

/** 128 samples as they reach the speakers. */
export interface Block {
  readonly at: number;
  readonly peak: number;
  /** In hertz, roughly. */
  readonly pitch: number;
}

/** A frame as it is painted. */
export interface Painted {
  readonly at: number;
  readonly width: number;
  readonly code?: number;
}

/** What happened between two times. */
export interface Output {
  readonly blocks: Block[];
  readonly frames: Painted[];
  readonly statuses: (Status & { at: number })[];
  readonly errors: string[];
  /** The shares of the time without sound and with a frozen picture. */
  readonly silent: number;
  readonly frozen: number;
}

/** Drives one player. */
export class Viewer {
  /** When the element was put in the page. */
  joinedAt = 0;

  private constructor(readonly browser: Browser) {}

  /** Opens a page that loads the relay's script and has a player with these attributes. */
  static async open(
    browser: Browser,
    relay: string,
    { readsCode = false, ...attributes }: Record<string, string | boolean>,
  ): Promise<Viewer> {
    const page =
      `<!doctype html><script>${probe}</script><script type="module" src="${relay}/player.js"></script>`;
    const headers = { "content-type": "text/html; charset=utf-8", connection: "close" };
    await using server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      () => new Response(page, { headers }),
    );
    await browser.open(`http://localhost:${server.addr.port}/`);
    const viewer = new Viewer(browser);
    viewer.joinedAt = await browser.evaluate(`customElements.whenDefined("sluice-player").then(() => {
      probe.readsCode = ${readsCode};
      globalThis.player = document.createElement("sluice-player");
      player.style.width = "640px";
      for (const entry of ${JSON.stringify(Object.entries(attributes))}) player.setAttribute(...entry);
      document.body.append(player);
      return Date.now();
    })`);
    return viewer;
  }

  /** Sets properties of the element. */
  set(properties: object): Promise<void> {
    return this.browser.evaluate(`void Object.assign(player, ${JSON.stringify(properties)})`);
  }

  status(): Promise<Status> {
    return this.browser.evaluate("player.status");
  }

  /** Waits until the player shows this sentence. */
  async says(pattern: RegExp): Promise<void> {
    const shown = () =>
      this.browser.evaluate<string>(`player.shadowRoot.querySelector("[role=status]").textContent`);
    await until(shown, (text) => pattern.test(text));
  }

  /** What was seen and heard from `from` until `to`. */
  async output(from: number, to: number = Date.now()): Promise<Output> {
    const { blocks, frames, statuses, errors } = await this.browser.evaluate<Output>(`Object.fromEntries([
      ["errors", probe.errors],
      ...["blocks", "frames", "statuses"].map((key) => [key, probe[key].filter(({ at }) => at >= ${from} && at <= ${to})]),
    ])`);
    const times = [from, ...frames.map(({ at }) => at), to];
    const gaps = times.slice(1).map((time, index) => time - times[index]!);
    return {
      ...{ blocks, frames, statuses, errors },
      silent: blocks.length === 0 ? 1 : blocks.filter(({ peak }) => peak < SILENT).length / blocks.length,
      frozen: gaps.filter((gap) => gap > FROZEN_MS).reduce((sum, gap) => sum + gap, 0) / (to - from),
    };
  }

  /** Waits until, from now on, a second's worth of frames has been painted and of sound has been heard. */
  plays({ frames = 30, blocks = 350 } = {}): Promise<Output> {
    const from = Date.now();
    let output: Output;
    const count = async () => {
      output = await this.output(from);
      const heard = output.blocks.filter(({ peak }) => peak >= SILENT).length;
      return { painted: output.frames.length, heard, errors: output.errors, status: await this.status() };
    };
    return until(count, ({ painted, heard }) => painted >= frames && heard >= blocks).then(() => output);
  }
}
