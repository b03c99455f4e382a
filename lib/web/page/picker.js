// @ts-check
/** The buttons that reshape the viewer's own session. */

import { reshape } from "./api.js";
import { byId, element, show, write } from "./dom.js";

/** @import { SessionView } from "../../hub/overview.ts" */

/** Shows the session's profile, and gives each new session the one that was last picked. */
export class Picker {
  /** @type {SessionView | undefined} */
  #session;
  /** @type {string | undefined} */
  #picked;
  /** Requests go in turn, so that the last pick wins. */
  #sending = Promise.resolve();
  /** Snapshots that were asked for before this time may show an earlier profile. */
  #settled = 0;

  /**
   * @param {string[]} profiles
   * @param {SessionView | undefined} session
   * @param {number} asked When the snapshot was asked for.
   */
  update(profiles, session, asked) {
    const list = byId("profiles");
    if (list.textContent !== profiles.join("")) {
      list.replaceChildren(...profiles.map((name) => this.#chip(name)));
    }
    const fresh = session?.id !== this.#session?.id;
    this.#session = session;
    // Disabling it between two sessions would take the keyboard's focus away.
    byId("picker").toggleAttribute("disabled", !session && !this.#picked);
    if (fresh) this.#send();
    if (!session || asked < this.#settled) return;
    for (const input of list.querySelectorAll("input")) input.checked = input.value === session.profile;
  }

  /** @param {string} value */
  #chip(value) {
    const onchange = () => {
      this.#picked = value;
      this.#send();
    };
    const input = element("input", { type: "radio", name: "profile", value, onchange });
    return element("label", { className: "chip" }, input, value);
  }

  #send() {
    const [session, profile] = [this.#session, this.#picked];
    if (!session || !profile) return;
    this.#settled = Infinity;
    const sending = this.#sending = this.#sending.then(async () => {
      const fault = await reshape(session.id, profile).then(() => "", (error) => error.message);
      write(byId("refused"), fault && `Could not pick ${profile}: ${fault}`);
      show("refused", !!fault);
      if (sending === this.#sending) this.#settled = performance.now();
    });
  }
}
