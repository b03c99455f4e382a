// @ts-check
/** The page's player, and the choice of what it plays. */

import { claimsOf } from "./claims.js";
import { byId, show, write } from "./dom.js";
import { legible, nameText, transportName } from "./names.js";
import { candidates, homePath, keyOf, LABEL, named, query } from "./target.js";

/** @import { SluicePlayer } from "../player/element.ts" */
/** @import { State } from "../player/status.ts" */
/** @import { Snapshot } from "./api.js" */
/** @import { Target } from "./target.js" */

/** @type {Record<State, string>} */
const STATES = {
  connecting: "Connecting",
  live: "Live",
  behind: "Behind live",
  frozen: "Live sound, no picture",
  stalled: "Waiting for the broadcast",
  paused: "Paused",
  offline: "Offline",
  error: "Cannot play",
};

/** @type {State[]} */
const WATCHED = ["live", "behind", "frozen", "paused"];

/** One player serves every broadcast, so its sound and its full screen outlast a switch. */
export class Viewing {
  /** @type {Target | undefined} */
  target;
  token = query().get("jwt") ?? "";
  #player = /** @type {SluicePlayer} */ (byId("player"));
  /** Whether the target has been watched. From then on only the viewer changes it. */
  #watched = false;
  /**
   * The keys of the broadcasts that could not be played with this token.
   * @type {Set<string>}
   */
  #failed = new Set();

  constructor() {
    const player = this.#player;
    const session = new URLSearchParams({ label: LABEL });
    for (const [name, value] of query()) {
      if (name === "profile") session.set(name, value);
      if (name === "draft" || name === "transport") player.setAttribute(name, value);
    }
    player.setAttribute("query", String(session));
    player.token = this.token;
    player.addEventListener("statuschange", () => this.#report());
    this.navigate();
  }

  get claims() {
    return claimsOf(this.token);
  }

  /** Whether another token might help. */
  get wantsToken() {
    return !this.target || this.#player.status?.state === "error";
  }

  /** @param {string} token */
  useToken(token) {
    this.#player.token = this.token = token;
    this.#failed.clear();
    if (named()) this.navigate();
  }

  /** Plays what the page's URL names. If that is nothing, the next `review` chooses. */
  navigate() {
    this.#tune(named(this.claims));
  }

  /** @param {Snapshot} [snapshot] Absent if the API is locked, when the token's own prefix is the one name to try. */
  review(snapshot) {
    if (this.#watched || named()) return;
    const { claims } = this;
    const ranks = snapshot ? candidates(snapshot, claims) : [
      (claims?.subscribe ?? []).filter(({ length }) => length > 0).map((fields) => ({
        path: homePath(claims),
        fields,
      })),
    ];
    const untried = ranks.map((rank) => rank.filter((each) => !this.#failed.has(keyOf(each))));
    // When all have failed, the best one stays, with the player's reason.
    const best = [...untried, ...ranks].find(({ length }) => length > 0) ?? [];
    this.#tune(best.find((each) => keyOf(each) === keyOf(this.target)) ?? best[0]);
  }

  /** @param {Target | undefined} target */
  #tune(target) {
    if (keyOf(target) === keyOf(this.target)) return;
    [this.target, this.#watched] = [target, false];
    this.#player.setAttribute("path", target?.path ?? "/");
    Object.assign(this.#player, { fields: target?.fields ?? [], paused: false });
    show("player", !!target);
    show("caption", !!target);
    write(byId("title"), nameText(target?.fields ?? []));
    if (target) show("empty", false);
    if (!customElements.get("sluice-player")) {
      write(byId("state"), "The relay could not serve the player. Its log says why.");
    }
  }

  #report() {
    const { state, transport, draft, rendition } = this.#player.status;
    if (!this.target) return;
    this.#watched ||= WATCHED.includes(state) && !!transport;
    if (state === "error") this.#failed.add(keyOf(this.target));
    write(byId("state"), STATES[state]);
    byId("state").classList.toggle("live", state === "live" || state === "frozen");
    const details = transport
      ? [rendition !== "video" && legible(rendition ?? ""), transportName(transport), `draft ${draft}`]
      : [];
    write(byId("playback"), details.filter(Boolean).join(" · "));
  }
}
