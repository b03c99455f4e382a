/// <reference lib="dom" />
/** What the page's controls do. */

import { isReserved } from "../../session/mod.ts";
import { parseName } from "../../wire/mod.ts";
import { asPath, claimsOf } from "../page/claims.js";
import { byId, keepingFocus, show, write } from "../page/dom.js";
import { formatRate } from "../page/figures.js";
import { transportName } from "../page/names.js";
import { Fault, WHY } from "./faults.ts";
import { CATALOG } from "./hang.ts";
import { Input } from "./input.ts";
import { Level } from "./level.ts";
import { type Progress, transmit } from "./transmission.ts";

/** Shows why something has failed, or with an empty text that nothing has. */
export function showFault(sentence: string): void {
  write(byId("fault"), sentence);
  show("fault", !!sentence);
}

/** The choices, the preview and the button that goes live. */
export class Form {
  readonly #query: URLSearchParams;
  readonly #name = byId("name") as HTMLInputElement;
  readonly #token = byId("jwt") as HTMLInputElement;
  readonly #level = new Level(byId("level") as HTMLMeterElement);
  readonly #video = this.#input("video");
  readonly #audio = this.#input("audio");
  /** Ends the broadcast that is under way. */
  #stop?: AbortController;

  /** Takes the parameters of the page's URL. */
  constructor(query: URLSearchParams) {
    this.#query = query;
    this.#token.value = query.get("jwt") ?? "";
    this.#name.value = query.get("broadcast") ?? this.#suggestion();
    let named = query.has("broadcast");
    this.#name.oninput = () => named = true;
    this.#token.oninput = () => named || (this.#name.value = this.#suggestion());
    byId("look").onclick = () => this.#attempt(() => this.#open());
    byId("copy").onclick = () => this.#copy();
    byId("setup").onsubmit = (event) => {
      event.preventDefault();
      if (this.#stop) this.#stop.abort();
      else this.#attempt(() => this.#broadcast());
    };
    addEventListener("beforeunload", (event) => this.#stop && event.preventDefault());
    this.#askRelay();
  }

  #input(id: string): Input {
    const select = byId(id) as HTMLSelectElement;
    const input = new Input(select, {
      changed: () => keepingFocus(() => this.#showPreview()),
      ended: (why) => {
        this.#stop?.abort();
        showFault(why);
      },
    });
    select.onchange = () => this.#attempt(() => input.open());
    return input;
  }

  /** A name that the token allows, or else one that nobody is likely to have. */
  #suggestion(): string {
    const random = crypto.getRandomValues(new Uint32Array(1))[0]!.toString(36).slice(0, 4);
    return claimsOf(this.#token.value.trim())?.publish[0]?.join("/") || `live-${random}`;
  }

  async #askRelay(): Promise<void> {
    const about = await fetch("/relay.json").then((response) => response.json()).catch(() => {});
    // A relay that cannot be asked may need a token.
    for (const id of ["admit", "guarded"]) show(id, about?.tokens ?? true);
  }

  async #attempt(action: () => Promise<void>): Promise<void> {
    showFault("");
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      if (error.cause) console.warn(error.cause);
      showFault(error.message);
    }
  }

  /** The picture goes first, since a screen can be asked for only just after a gesture. */
  async #open(): Promise<void> {
    await this.#video.open();
    await this.#audio.open();
  }

  async #broadcast(): Promise<void> {
    const query = this.#query;
    const token = this.#token.value.trim() || undefined;
    const path = asPath(query.get("path") ?? claimsOf(token ?? "")?.path ?? "/");
    const namespace = namespaceOf(this.#name.value);
    const { signal } = this.#stop = new AbortController();
    const link = new URL("/watch", location.href);
    link.search = String(new URLSearchParams({ broadcast: namespace.join("/"), ...path !== "/" && { path } }))
      .replaceAll("%2F", "/");
    Object.assign(byId("link"), { href: link.href, textContent: link.href });
    write(byId("copy"), "Copy");
    show("local", /^(localhost|127\.[\d.]+|\[::1\])$/.test(link.hostname));
    this.#showState();
    try {
      await Promise.race([this.#open(), new Promise((resolve) => signal.onabort = resolve)]);
      if (signal.aborted) return;
      const tracks = { video: this.#video.track, audio: this.#audio.track };
      if (!tracks.video && !tracks.audio) throw new Fault(WHY.nothing);
      const destination = {
        base: new URL("/", location.href),
        path,
        query: "label=publish-page",
        transport: query.get("transport") ?? undefined,
        draft: Number(query.get("draft")) || undefined,
      };
      await transmit(tracks, {
        destination,
        namespace,
        token,
        signal,
        report: (progress) => this.#showState(progress),
      });
    } finally {
      this.#stop = undefined;
      this.#showState();
    }
  }

  #showState(progress?: Progress): void {
    const busy = !!this.#stop;
    const state = byId("state");
    write(
      state,
      !busy
        ? "Not live"
        : !progress
        ? "Connecting"
        : progress.connected
        ? "Live"
        : "Lost the relay. Reconnecting",
    );
    state.className = !busy ? "idle" : progress?.connected ? "live" : "";
    const { connected, transport = "", rate } = progress ?? {};
    write(
      byId("playback"),
      connected ? [rate && formatRate(rate), transportName(transport)].filter(Boolean).join(" · ") : "",
    );
    write(byId("go"), busy ? "Stop" : "Go live");
    byId("go").classList.toggle("stop", busy);
    // A control that is disabled loses the focus.
    if (busy && byId("choices").contains(document.activeElement)) byId("go").focus();
    byId("choices").toggleAttribute("disabled", busy);
    keepingFocus(() => show("share", !!progress));
  }

  #showPreview(): void {
    const [preview, { track }] = [byId("preview") as HTMLVideoElement, this.#video];
    if (track !== (preview.srcObject as MediaStream | null)?.getTracks()[0]) {
      preview.srcObject = track ? new MediaStream([track]) : null;
    }
    show("preview", !!track);
    show("empty", !track);
    show("look", this.#video.isPending || this.#audio.isPending);
    show("no-picture", !this.#video.isPending && !!this.#audio.track);
    this.#level.follow(this.#audio.track);
  }

  #copy(): void {
    navigator.clipboard.writeText(byId("link").textContent).then(
      () => write(byId("copy"), "Copied"),
      () => getSelection()?.selectAllChildren(byId("link")),
    );
  }
}

function namespaceOf(name: string): string[] {
  const fields = name.trim().split("/").filter(Boolean);
  try {
    parseName(fields, CATALOG);
  } catch {
    throw new Fault(WHY.badName);
  }
  if (fields.length === 0 || isReserved(fields)) throw new Fault(WHY.badName);
  return fields;
}
