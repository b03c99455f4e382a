/** What the relay's page shows, read the same way in every browser. */

import assert from "node:assert/strict";
import { ENGINE } from "../../tests/support/cli.ts";
import type { Browser } from "./launchers/mod.ts";
import { BROADCAST, type Stage } from "./stage.ts";
import { until } from "./until.ts";

/** This many different pictures prove that frames are decoded. */
const PICTURES = 10;

interface View {
  readonly state: string;
  readonly message: string;
  readonly details: string;
  readonly width: number;
  /** A hash of the frame that is shown. */
  readonly picture: number;
}

const LOOK = `(() => {
  const root = document.querySelector("sluice-player").shadowRoot;
  const screen = root.querySelector("canvas");
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(screen, 0, 0, 64, 36);
  return {
    state: document.querySelector("#state").textContent,
    message: root.querySelector("[role=status]").textContent,
    details: document.querySelector("#playback").textContent,
    width: screen.width,
    picture: canvas.getImageData(0, 0, 64, 36).data.reduce((hash, byte) => hash * 31 + byte | 0, 0),
  };
})()`;

/** The cells of the page's own session, by their titles. */
const OWN_ROW = `Object.fromEntries([...document.querySelectorAll("#sessions .own td")].map((cell) => [
  document.querySelector("#sessions thead tr").cells[cell.cellIndex].textContent,
  cell.textContent,
]))`;

/** Waits until the player shows this sentence. */
export async function says(browser: Browser, text: string): Promise<void> {
  await until(() => browser.evaluate<View>(LOOK), ({ message }) => message === text);
}

/** Waits until the page names the engine, and has its own session's round trip and loss if that engine knows them. */
export async function showsNetwork(browser: Browser): Promise<void> {
  const row = await until(
    () => browser.evaluate<Record<string, string>>(OWN_ROW),
    ({ Client }) => Client === "This page",
  );
  const summary = await browser.evaluate<string>(`document.querySelector("#summary").textContent`);
  assert.ok(summary.includes(`${ENGINE} engine`), summary);
  if (ENGINE === "deno") return assert.deepEqual([row["Round trip"], row.Loss], [undefined, undefined]);
  assert.match(`${row["Round trip"]}, ${row.Loss}`, /^[\d.]+ ms, <?[\d.]+%$/);
}

/** Waits until the page shows a moving picture, and checks that page and relay both name this transport. */
export async function plays(
  browser: Browser,
  site: Stage,
  { over, draft = 23 }: { over: "WebTransport" | "WebSocket"; draft?: number },
): Promise<void> {
  const pictures = new Set<number>();
  const { details } = await until(
    () => browser.evaluate<View>(LOOK),
    ({ state, width, picture }) =>
      state === "Live" && width === BROADCAST.width && pictures.add(picture).size >= PICTURES,
  );
  assert.equal(details, `${over} · draft ${draft}`);
  const label = await browser.evaluate<string>(`import("/page/target.js").then(({ LABEL }) => LABEL)`);
  const own = (await site.sessions()).findLast((session) => session.label === label);
  assert.deepEqual([own?.transport, own?.draft], [over.toLowerCase(), draft]);
}
