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
   * @param {Record<string, string>} profiles The description of each, by its name.
   * @param {SessionView | undefined} session
   * @param {number} asked When the snapshot was asked for.
   */
  update(profiles, session, asked) {
    const list = byId("profiles");
    if (list.textContent !== Object.entries(profiles).map((entry) => entry.join(" ")).join("")) {
      list.replaceChildren(...Object.entries(profiles).map(([name, use]) => this.#choice(name, use)));
    }
    const fresh = session?.id !== this.#session?.id;
    this.#session = session;
    if (fresh) this.#send();
    if (!session || asked < this.#settled) return;
    for (const input of list.querySelectorAll("input")) input.checked = input.value === session.profile;
  }

  /** A relay that has restarted may give the next session the ID of the last. */
  forgetSession() {
    this.#session = undefined;
  }

  /**
   * @param {string} value
   * @param {string} description
   */
  #choice(value, description) {
    const onchange = () => {
      this.#picked = value;
      this.#send();
    };
    const input = element("input", { type: "radio", name: "profile", value, onchange });
    return element(
      "label",
      {},
      input,
      element("span", { className: "quiet" }, element("b", {}, value), " ", description),
    );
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
