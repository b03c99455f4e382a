// @ts-check
/** Asks the relay what it is doing once a second, and keeps the page in step. */

import { closeSession, endpoint, fingerprint, Refusal, setToken, snapshot, token } from "./api.js";
import { showBroadcasts } from "./broadcasts.js";
import { commandFor } from "./command.js";
import { byId, element, keepingFocus, onEntry, show, write } from "./dom.js";
import { formatSize, Meter } from "./figures.js";
import { Picker } from "./picker.js";
import { Plots } from "./plots.js";
import { showSessions, showTracks } from "./tables.js";
import { homePath, LABEL, linkTo, query } from "./target.js";
import { Viewing } from "./viewing.js";

/** @import { Endpoint, Snapshot } from "./api.js" */

const POLL_MS = 1000;

const [viewing, picker, plots, meter] = [new Viewing(), new Picker(), new Plots(), new Meter()];

/** When the relay last gave its figures. */
let answeredAt = new Date();

/** Ends the wait for the next poll. */
let wake = () => {};

/** @param {Refusal} [refusal] */
function showAccess(refusal) {
  for (const section of document.querySelectorAll("[data-admin]")) {
    section.toggleAttribute("hidden", !!refusal);
  }
  for (const id of ["locked", "unlisted", "by-name"]) show(id, !!refusal);
  write(byId("absence"), refusal ? "Which broadcast?" : "Nothing to play yet");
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
function showFigures(state, asked) {
  const { time, relay: { version, engine, descriptions, cache }, sessions, tracks, broadcasts } = state;
  const own = sessions.findLast(({ label }) => label === LABEL);
  answeredAt = new Date();
  meter.advance(time);
  write(
    byId("summary"),
    `${version} · ${engine} engine · cache ${formatSize(cache.bytes)} of ${formatSize(cache.size)}`,
  );
  write(byId("plotted"), own ? "Sent to you, by class" : "Sent to all sessions, by class");
  showBroadcasts(broadcasts, viewing.target);
  showSessions(sessions, { meter, engine, close });
  showTracks(tracks, meter);
  picker.update(descriptions, own, asked);
  plots.update(own ? [own] : sessions, meter, state);
}

/** @param {number} id Of a session. One that has ended by itself meanwhile is no failure. */
async function close(id) {
  const error = await closeSession(id).catch((error) => error.status === 404 ? undefined : error);
  write(byId("unclosed"), error ? `Session ${id} could not be closed: ${error.message}.` : "");
  show("unclosed", !!error);
  wake();
}

/** @param {boolean} gone Whether the relay has stopped answering. */
function showAbsence(gone) {
  for (const id of ["gone", "stale"]) show(id, gone);
  document.body.classList.toggle("stale", gone);
  if (!gone) return;
  write(byId("stale"), `These figures are stale. The last came at ${answeredAt.toLocaleTimeString()}.`);
  meter.reset();
  plots.interrupt();
  picker.forgetSession();
}

/** @param {Endpoint & { fingerprint: string }} [relay] Absent while a broadcast plays. */
function showHelp(relay) {
  show("empty", !viewing.target);
  show("admit", !!relay?.tokens && viewing.wantsToken);
  if (!relay) return;
  const command = commandFor(relay, {
    page: new URL(location.href),
    path: homePath(viewing.claims),
    token: viewing.token,
  });
  if (command && command.text !== byId("command").textContent) {
    byId("command").replaceChildren(
      ...command.text.split(/( )/).map((word) => word === " " ? word : element("span", {}, word)),
    );
  }
  show("how", !!command);
  show("pinned", !!command?.pinned);
  show("no-command", !command);
}

async function poll() {
  const asked = performance.now();
  const answer = await snapshot().catch((error) => /** @type {Error} */ (error));
  const refusal = answer instanceof Refusal && [401, 403].includes(answer.status) ? answer : undefined;
  const state = answer instanceof Error ? undefined : answer;
  showAbsence(!state && !refusal);
  if (!state && !refusal) return;
  keepingFocus(() => {
    showAccess(refusal);
    viewing.review(state);
    if (state) showFigures(state, asked);
  });
  // If this fails, the next poll will say that the relay has gone.
  const about = viewing.wantsToken
    ? await Promise.all([endpoint(), fingerprint()]).catch(() => {})
    : undefined;
  keepingFocus(() => showHelp(about ? { ...about[0], fingerprint: about[1] } : undefined));
}

/** @param {string} [url] Of another broadcast, unless the address has changed already. */
function switchTo(url) {
  if (url) history.pushState(null, "", url);
  keepingFocus(() => viewing.navigate());
  wake();
}

onEntry("unlock", (text) => {
  setToken(text);
  show("wrong", false);
  wake();
});
onEntry("admit", (text) => {
  viewing.useToken(text);
  wake();
});
onEntry(
  "by-name",
  (text) => switchTo(linkTo({ path: homePath(viewing.claims), fields: text.split("/").filter(Boolean) })),
);
byId("broadcasts").addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }
  event.preventDefault();
  switchTo(event.target.href);
});
addEventListener("popstate", () => switchTo());

for (const link of document.querySelectorAll("a.publish")) {
  const passed = [...query()].filter(([name]) => ["path", "jwt", "transport", "draft"].includes(name));
  /** @type {HTMLAnchorElement} */ (link).search = String(new URLSearchParams(passed));
}

while (true) {
  const woken = new Promise((resolve) => wake = () => resolve(undefined));
  await poll();
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
}
