// @ts-check
/** Asks the relay what it is doing once a second, and keeps the page in step. */

import { endpoint, fingerprint, Refusal, setToken, snapshot, token } from "./api.js";
import { byId, show, write } from "./dom.js";
import { formatSize, Meter } from "./figures.js";
import { Picker } from "./picker.js";
import { Player } from "./player.js";
import { Plots } from "./plots.js";
import { showBroadcasts, showSessions, showTracks } from "./tables.js";
import { choose, LABEL, named, same } from "./target.js";

/** @import { Snapshot } from "./api.js" */
/** @import { Target } from "./target.js" */

const POLL_MS = 1000;

const [player, picker, plots, meter] = [new Player(), new Picker(), new Plots(), new Meter()];

/** @type {Target | undefined} */
let playing;

/** Ends the wait for the next poll. */
let wake = () => {};

/** @param {Target | undefined} target */
function tune(target) {
  if (!same(target, playing)) player.play(target);
  playing = target;
  show("empty", !target);
}

async function showCommand() {
  const { port, selfSigned } = await endpoint();
  const url = `moqt://${location.hostname}:${port}`;
  const pin = selfSigned ? ` --fingerprint ${await fingerprint()}` : "";
  // On loopback the command finds the fingerprint by itself, on the TCP port with the number that it dials.
  const finds = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\]):/.test(location.origin) &&
    location.port === `${port}`;
  write(byId("command"), `deno task sluice pub ${url} demo video.mp4 --loop${finds ? "" : pin}`);
}

/** @param {Refusal} [refusal] */
function showAccess(refusal) {
  for (const section of document.querySelectorAll("[data-admin]")) {
    section.toggleAttribute("hidden", !!refusal);
  }
  show("locked", !!refusal);
  show("by-name", !!refusal);
  show("unlock", refusal?.status === 401);
  show("wrong", refusal?.status === 401 && !!token());
  show("off", refusal?.status === 403);
  if (!refusal) return;
  write(byId("off"), `The dashboard is off: ${refusal.message}.`);
  write(byId("summary"), "");
  show("listing", false);
}

/**
 * @param {Snapshot} state
 * @param {number} asked
 */
function render(state, asked) {
  const { time, relay: { version, profiles, cache }, sessions, tracks, broadcasts } = state;
  const own = sessions.findLast(({ label }) => label === LABEL);
  showAccess();
  tune(named() ?? choose(state, playing));
  meter.advance(time);
  write(byId("summary"), `${version} · cache ${formatSize(cache.bytes)} of ${formatSize(cache.size)}`);
  write(byId("plotted"), own ? "Sent to you, by class" : "Sent to all sessions, by class");
  showBroadcasts(broadcasts, playing);
  showSessions(sessions, meter);
  showTracks(tracks, meter);
  picker.update(profiles, own, asked);
  plots.update(own ? [own] : sessions, meter, time);
}

async function poll() {
  const asked = performance.now();
  const answer = await snapshot().catch((error) => /** @type {Error} */ (error));
  const refused = answer instanceof Refusal && [401, 403].includes(answer.status);
  show("gone", answer instanceof Error && !refused);
  if (refused) showAccess(answer);
  else if (answer instanceof Error) return;
  else render(answer, asked);
  // If this fails, the next poll will say that the relay has gone.
  if (!playing) await showCommand().catch(() => {});
}

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("token"));
  setToken(input.value.trim());
  input.value = "";
  show("wrong", false);
  wake();
});

if (named()) tune(named());
while (true) {
  await poll();
  show("empty", !playing);
  await new Promise((resolve) => setTimeout(wake = () => resolve(undefined), POLL_MS));
}
