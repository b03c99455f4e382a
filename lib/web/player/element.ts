/** `<sluice-player>`: its attributes, properties and event. */

import { parseName, protocolsOf } from "../../wire/mod.ts";
import { scriptBase } from "../browser/relay.ts";
import { Controls } from "./controls.ts";
import { Receiver } from "./receiver.ts";
import { Speaker } from "./sound/speaker.ts";
import { type Condition, type Status, WHY } from "./status.ts";
import type { Station } from "./tuner.ts";

const HOME = scriptBase();

/** The properties that a page may have set before this script ran. */
const PROPERTIES = [
  "broadcast",
  "fields",
  "token",
  "query",
  "language",
  "paused",
  "muted",
  "volume",
] as const;

/** Plays a live broadcast. It fires `statuschange` when its state, message or rendition changes. */
export class SluicePlayer extends HTMLElement {
  static readonly observedAttributes = [
    "broadcast",
    "relay",
    "path",
    "query",
    "token",
    "transport",
    "draft",
    "language",
    "paused",
    "muted",
  ];

  readonly #controls = new Controls(this);
  #speaker?: Speaker;
  #receiver?: Receiver;
  /** Why there is no receiver. */
  #fault = WHY.connecting;
  /** What the receiver is tuned to, and with which session, as JSON. */
  #tuned = { broadcast: "", session: "" };
  #fields?: readonly string[];
  #token?: string;
  #volume = 1;
  #told = "";
  #due = false;

  /** The broadcast's namespace, with its fields joined by `/`. */
  get broadcast(): string {
    return this.fields.join("/");
  }

  set broadcast(name: string) {
    this.setAttribute("broadcast", name);
  }

  /** The same as a list, for a field that has a `/` in it. */
  get fields(): readonly string[] {
    return this.#fields ?? this.getAttribute("broadcast")?.split("/").filter(Boolean) ?? [];
  }

  set fields(fields: readonly string[]) {
    this.#fields = [...fields];
    this.#update();
  }

  /** A JWT. Setting another moves to a new session without a break, and keeps it out of the document. */
  get token(): string {
    return this.#token ?? this.getAttribute("token") ?? "";
  }

  set token(token: string) {
    this.#token = token;
    this.#update();
  }

  /** The query of the session's URL, such as `profile=3g`. */
  get query(): string {
    return this.getAttribute("query") ?? "";
  }

  set query(query: string) {
    this.setAttribute("query", query);
  }

  /** The tag of the audio language that is wanted, or its track's name. */
  get language(): string {
    return this.getAttribute("language") ?? "";
  }

  set language(language: string) {
    this.setAttribute("language", language);
  }

  get paused(): boolean {
    return this.hasAttribute("paused");
  }

  /** Setting it to false after an error tries again. */
  set paused(paused: boolean) {
    if (!paused && this.status.state === "error") this.#tuned.session = "";
    this.toggleAttribute("paused", Boolean(paused));
    this.#update();
  }

  get muted(): boolean {
    return this.hasAttribute("muted");
  }

  set muted(muted: boolean) {
    this.toggleAttribute("muted", Boolean(muted));
    if (!muted) this.#speaker?.unblock();
  }

  /** From 0 to 1. */
  get volume(): number {
    return this.#volume;
  }

  set volume(volume: number) {
    this.#volume = Math.max(0, Math.min(1, Number(volume) || 0));
    this.#update();
  }

  get status(): Status {
    return this.#receiver?.status ?? this.#fault;
  }

  connectedCallback(): void {
    for (const name of PROPERTIES.filter((name) => Object.hasOwn(this, name))) {
      const value = this[name];
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    for (const type of ["pointerup", "keydown"]) document.addEventListener(type, this.#unblock);
    this.#update();
  }

  disconnectedCallback(): void {
    for (const type of ["pointerup", "keydown"]) document.removeEventListener(type, this.#unblock);
    this.#update();
  }

  attributeChangedCallback(name: string): void {
    if (name === "broadcast") this.#fields = undefined;
    if (name === "token") this.#token = undefined;
    this.#update();
  }

  readonly #unblock = (): void => this.#speaker?.unblock();

  /** Changes that are made together, such as a move within the document, take effect together. */
  #update(): void {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      this.#due = false;
      this.#retune();
      if (this.#speaker) this.#speaker.volume = this.muted ? 0 : this.#volume ** 2;
      this.#receiver?.set(this);
      this.#show();
    });
  }

  #retune(): void {
    const station = this.isConnected ? this.#station() : WHY.connecting;
    const { base, path, namespace } = station as Station;
    const tuned = { broadcast: JSON.stringify([base, path, namespace]), session: JSON.stringify(station) };
    const { canvas } = this.#controls;
    if (tuned.broadcast !== this.#tuned.broadcast) {
      this.#receiver?.close();
      this.#receiver = undefined;
      canvas.getContext("2d")?.clearRect(0, 0, canvas.width, canvas.height);
    }
    if ("state" in station) this.#fault = station;
    else if (!this.#receiver) {
      const speaker = this.#speaker ??= new Speaker(station.base, this.#show);
      this.#receiver = new Receiver(station, { canvas, speaker, changed: this.#show });
    } else if (tuned.session !== this.#tuned.session) this.#receiver.reconnect(station);
    this.#tuned = tuned;
    if (this.isConnected) return;
    this.#speaker?.close();
    this.#speaker = undefined;
  }

  #station(): Station | Condition {
    const attribute = (name: string) => this.getAttribute(name)?.trim() || undefined;
    const [namespace, relay, draft] = [this.fields, attribute("relay"), attribute("draft")];
    if (!isSecureContext) return WHY.insecure;
    if (!("VideoDecoder" in globalThis)) return WHY.noCodecs;
    if (namespace.length === 0) return WHY.unnamed;
    if (fails(() => parseName(namespace, "catalog.json"))) return WHY.badName;
    const base = relay ? URL.parse(relay.replace(/\/?$/, "/"), location.href) : HOME;
    if (!base?.protocol.startsWith("http") || (draft && fails(() => protocolsOf([Number(draft)])))) {
      return WHY.badSetting;
    }
    return {
      base,
      namespace,
      path: attribute("path") ?? "/",
      query: this.query,
      token: this.token.trim() || undefined,
      transport: attribute("transport"),
      draft: Number(draft) || undefined,
    };
  }

  readonly #show = (): void => {
    const { status } = this;
    const { languages = [], language, hasPicture = true } = this.#receiver ?? {};
    this.#controls.show({ status, languages, language, hasPicture, blocked: !!this.#speaker?.blocked });
    const news = JSON.stringify({ ...status, buffer: undefined });
    if (news === this.#told) return;
    this.#told = news;
    this.dispatchEvent(new Event("statuschange"));
  };
}

function fails(check: () => unknown): boolean {
  try {
    check();
    return false;
  } catch {
    return true;
  }
}
