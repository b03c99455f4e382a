/** What the viewer sees and touches. It writes no markup, so a peer's text stays text. */

import type { Language } from "./catalog.ts";
import css from "./controls.css" with { type: "text" };
import type { State, Status } from "./status.ts";

/** How long the controls stay over a playing picture after the viewer last moved. */
const IDLE_MS = 3000;

const VOLUME_STEP = 0.1;

const LABELS: Record<State, string> = {
  connecting: "Connecting",
  live: "Live",
  behind: "Behind live",
  frozen: "Live sound, no picture",
  stalled: "Waiting for the broadcast",
  paused: "Paused",
  offline: "Offline",
  error: "Cannot play",
};

const SPEAKER = "M4 9v6h4l5 4V5L8 9z";

/** Each button's outline, by what pressing it does. */
const ICONS = {
  "Play": "M7 4v16l13-8z",
  "Pause": "M8 5v14M16 5v14",
  "Mute": `${SPEAKER}M17 8a6 6 0 0 1 0 8`,
  "Unmute": `${SPEAKER}M17 9l5 6m0-6l-5 6`,
  "Full screen": "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  "Leave full screen": "M9 4v5H4M20 9h-5V4M15 20v-5h5M4 15h5v5",
} as const;

/** The element that the controls work on. */
export interface Controlled extends HTMLElement {
  paused: boolean;
  muted: boolean;
  volume: number;
  language: string;
}

/** What the controls show beside the element's own properties. */
export interface View {
  readonly status: Status;
  readonly languages: readonly Language[];
  readonly language?: Language;
  readonly hasPicture: boolean;
  /** Whether the browser keeps the page silent until the viewer does something. */
  readonly blocked: boolean;
}

/** The shadow tree of a player. Its nodes are never replaced, so that the focus stays where it is. */
export class Controls {
  readonly canvas: HTMLCanvasElement = make("canvas", { role: "img", ariaLabel: "The broadcast's picture" });
  readonly #player: Controlled;
  readonly #message = make("p", { className: "message", role: "status" });
  readonly #label = make("span", { className: "label" });
  readonly #play = button(() => this.#togglePlay());
  readonly #mute = button(() => this.#toggleMute());
  readonly #screen = button(() => this.#toggleScreen());
  readonly #volume = make("input", { type: "range", min: "0", max: "1", step: "0.05", ariaLabel: "Volume" });
  readonly #languages = make("select", { ariaLabel: "Audio language" });
  readonly #frame = make("div", {});
  #view?: View;
  /** Whether the sound was off when the present gesture began. The gesture itself lifts the browser's block. */
  #wasSilent = false;
  #stirredAt = performance.now();

  constructor(player: Controlled) {
    this.#player = player;
    const bar = make("div", { className: "bar", role: "group", ariaLabel: "Player controls" });
    bar.append(this.#play, this.#mute, this.#volume, this.#label, this.#languages, this.#screen);
    this.#frame.append(this.canvas, this.#message, bar);
    const root = player.attachShadow({ mode: "open", delegatesFocus: true });
    root.adoptedStyleSheets = [new CSSStyleSheet()];
    root.adoptedStyleSheets[0]!.replaceSync(css);
    root.append(this.#frame);
    this.#volume.oninput = () => Object.assign(player, { volume: Number(this.#volume.value), muted: false });
    this.#languages.onchange = () => player.language = this.#languages.value;
    this.canvas.ondblclick = () => this.#toggleScreen();
    this.#frame.onkeydown = (event) => this.#press(event);
    for (const type of ["pointermove", "pointerdown", "keydown"]) {
      this.#frame.addEventListener(type, () => this.#stir(type !== "pointermove"), { capture: true });
    }
    player.addEventListener("fullscreenchange", () => this.#stir(false));
  }

  show(view: View): void {
    const { paused, volume } = this.#player;
    const { state, message = "" } = view.status;
    this.#view = view;
    const { classList } = this.#frame;
    classList.toggle("live", state === "live" || state === "frozen");
    classList.toggle("stale", ["offline", "error", "stalled"].includes(state));
    const needed = state !== "live" || !view.hasPicture || (this.#silent && view.languages.length > 0);
    classList.toggle("idle", !needed && performance.now() - this.#stirredAt > IDLE_MS);
    write(this.#message, message);
    write(this.#label, LABELS[state]);
    dress(this.#play, paused || state === "error" ? "Play" : "Pause");
    dress(this.#mute, this.#silent ? "Unmute" : "Mute");
    dress(this.#screen, this.#isFull ? "Leave full screen" : "Full screen");
    this.canvas.hidden = !view.hasPicture;
    this.#screen.hidden = !document.fullscreenEnabled;
    this.#volume.value = String(volume);
    this.#showLanguages(view);
  }

  get #silent(): boolean {
    return this.#player.muted || !!this.#view?.blocked;
  }

  get #isFull(): boolean {
    return this.#player.matches(":fullscreen");
  }

  #showLanguages({ languages, language, status }: View): void {
    // The list stays through an outage.
    if (status.state === "offline") return;
    const select = this.#languages;
    const options = languages.map((each, index) => new Option(nameOf(each, index), keyOf(each, languages)));
    const textOf = (list: Iterable<HTMLOptionElement>) =>
      JSON.stringify([...list].map(({ value, text }) => [value, text]));
    if (textOf(options) !== textOf(select.options)) select.replaceChildren(...options);
    const index = language ? languages.indexOf(language) : -1;
    if (select.selectedIndex !== index) select.selectedIndex = index;
    select.hidden = languages.length < 2;
  }

  #stir(isGesture: boolean): void {
    this.#stirredAt = performance.now();
    if (isGesture) this.#wasSilent = this.#silent;
    if (this.#view) this.show(this.#view);
  }

  #togglePlay(): void {
    this.#player.paused = !this.#player.paused && this.#view?.status.state !== "error";
  }

  #toggleMute(): void {
    this.#player.muted = !(this.#wasSilent || this.#silent);
    this.#wasSilent = false;
  }

  #toggleScreen(): void {
    (this.#isFull ? document.exitFullscreen() : this.#player.requestFullscreen?.())?.catch(() => {});
  }

  #press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target === this.#languages) return;
    const turn = (step: number) =>
      Object.assign(this.#player, { volume: this.#player.volume + step, muted: false });
    const action = new Map<string, () => void>([
      ["k", () => this.#togglePlay()],
      ["m", () => this.#toggleMute()],
      ["f", () => this.#toggleScreen()],
      ["arrowup", () => turn(VOLUME_STEP)],
      ["arrowdown", () => turn(-VOLUME_STEP)],
    ]).get(event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]>,
): HTMLElementTagNameMap[K] {
  return Object.assign(document.createElement(tag), properties);
}

function button(onclick: () => void): HTMLButtonElement {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag)
  );
  svg!.setAttribute("viewBox", "0 0 24 24");
  svg!.append(path!);
  const element = make("button", { type: "button", onclick });
  element.append(svg!);
  return element;
}

function dress(button: HTMLButtonElement, action: keyof typeof ICONS): void {
  if (button.title === action) return;
  button.title = button.ariaLabel = action;
  button.querySelector("path")!.setAttribute("d", ICONS[action]);
}

/** Writing the same text again would have a screen reader say it again. */
function write(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** A language's tag outlasts a restart with other tracks, but only a track's name tells two of one language apart. */
function keyOf({ name, lang }: Language, all: readonly Language[]): string {
  return lang && all.filter((each) => each.lang === lang).length === 1 ? lang : name;
}

function nameOf({ label, lang }: Language, index: number): string {
  try {
    return label ??
      (lang && lang !== "und"
        ? new Intl.DisplayNames([], { type: "language" }).of(lang)!
        : `Audio ${index + 1}`);
  } catch {
    return lang!;
  }
}
