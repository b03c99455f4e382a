import { isDeepStrictEqual } from "node:util";
import { getLogger } from "@logtape/logtape";
import type { Relay } from "../relay/mod.ts";
import { messageOf } from "../transport/log.ts";
import { configFileOf, type Flags, readSettings } from "./configuration.ts";
import { stampOf } from "./file_stamp.ts";
import { type ReloadableFiles, reloadableOf } from "./reloadable_files.ts";
import { SETTINGS, type Settings, spell } from "./settings.ts";

const log = getLogger(["sluice", "reload"]);

/** Files are polled, since a watch misses the swapped symbolic links of certbot and Kubernetes. */
const POLL_MS = 500;

/** Tells when files have changed and then stayed the same, so that none is read while it is being written. */
class Watch {
  #taken: string;
  #seen: string;

  /** `names` are what the settings say, which for a shipped profile is no file. */
  constructor(readonly files: () => string[], readonly names: () => unknown[] = files) {
    this.#taken = this.#seen = this.#stamp();
  }

  /** Whether the files should be read now. */
  due(forced: boolean): boolean {
    const before = this.#seen;
    this.#seen = this.#stamp();
    const due = forced || (this.#seen === before && this.#seen !== this.#taken);
    if (due) this.#taken = this.#seen;
    return due;
  }

  #stamp(): string {
    try {
      return JSON.stringify([this.names(), this.files().map(stampOf)]);
    } catch (error) {
      return messageOf(error);
    }
  }
}

/** Hands a relay the files that have changed, and all of them on SIGHUP. A broken file changes nothing. */
export class Reloader {
  readonly #flags: Flags;
  readonly #config: Watch;
  readonly #watches: ReadonlyMap<ReloadableFiles, Watch>;
  #settings: Settings;
  #turn = Promise.resolve();

  /** Construct the reloader before the files are first read, so that no change is missed. */
  constructor(flags: Flags, settings: Settings) {
    this.#flags = flags;
    this.#settings = settings;
    this.#config = new Watch(() => [configFileOf(flags) ?? []].flat());
    const watch = ({ files, keys }: ReloadableFiles) =>
      new Watch(() => files(this.#settings), () => keys.map((key) => this.#settings[key]));
    this.#watches = new Map(reloadableOf(settings).map((reloadable) => [reloadable, watch(reloadable)]));
  }

  /** The settings in force. */
  get settings(): Settings {
    return this.#settings;
  }

  /** Watches the files until the process ends. */
  start(relay: Relay): void {
    const review = (forced: boolean) => this.#turn = this.#turn.then(() => this.#review(relay, forced));
    setInterval(() => review(false), POLL_MS);
    Deno.addSignalListener("SIGHUP", () => review(true));
  }

  async #review(relay: Relay, forced: boolean): Promise<void> {
    if (this.#config.due(forced) && configFileOf(this.#flags)) {
      await attempt("the configuration", () => this.#reread());
    }
    for (const [reloadable, watch] of this.#watches) {
      if (watch.due(forced)) {
        await attempt(reloadable.name, async () => relay.update(await reloadable.load(this.#settings)));
      }
    }
  }

  async #reread(): Promise<void> {
    const next = await readSettings(this.#flags);
    const movable = [...this.#watches.keys()].flatMap(({ keys }) => keys).filter((key) =>
      next[key] !== undefined
    );
    for (const [key] of SETTINGS) {
      if (isDeepStrictEqual(next[key], this.#settings[key])) continue;
      // The drain settings can be reloaded, since the next relay's URL is often known only once it runs.
      if (movable.includes(key) || key.startsWith("drain")) {
        this.#settings = { ...this.#settings, [key]: next[key] };
      } else log.warn("The new {setting} needs a restart", { setting: spell(key, "_") });
    }
  }
}

async function attempt(what: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
    log.info("Reloaded {what}", { what });
  } catch (error) {
    log.error("Kept {what} as before: {cause}", { what, cause: messageOf(error) });
  }
}
