import type { SessionView } from "../hub/mod.ts";
import { checked } from "../option_error.ts";
import type { CloseInfo } from "../transport/mod.ts";
import { checkGoAway, PROFILE } from "./checks.ts";
import { oldestFirst } from "./control.ts";
import type { SessionHandle } from "./session_handle.ts";
import type { Threads } from "./threads.ts";

/** A handle, and what it knows of its session. */
interface Entry {
  readonly handle: SessionHandle;
  readonly closed: PromiseWithResolvers<CloseInfo>;
  /** The figures that were last heard of. */
  view: SessionView;
  /** Whether those were read within this turn, so that going through a list does not ask a Worker once for each session. */
  isFresh: boolean;
}

/** The handles that a relay has given out: one for each session, on whichever thread. */
export class SessionHandles {
  readonly #threads: Threads;
  readonly #open = new Map<number, Entry>();

  constructor(threads: Threads) {
    this.#threads = threads;
  }

  /** The handles of all open sessions, oldest first. */
  list(): SessionHandle[] {
    const entries = oldestFirst(this.#threads.controls.map((control) => control.hold()))
      .map((view) => Object.assign(this.#entryOf(view), { view, isFresh: true }));
    queueMicrotask(() => entries.forEach((entry: Entry) => entry.isFresh = false));
    return entries.map(({ handle }) => handle);
  }

  /** The handle of a session whose thread will report its end. */
  of(view: SessionView): SessionHandle {
    return this.#entryOf(view).handle;
  }

  /** A session has ended, with these figures. */
  ended(view: SessionView, info: CloseInfo): void {
    const entry = this.#open.get(view.id);
    this.#open.delete(view.id);
    if (entry) entry.view = view;
    entry?.closed.resolve(info);
  }

  /** Settles the handles whose thread has died. */
  abandon(reason: string): void {
    for (const { view } of [...this.#open.values()]) this.ended(view, { reason, local: true });
  }

  #entryOf(view: SessionView): Entry {
    const { id, thread } = view;
    const known = this.#open.get(id);
    if (known) return known;
    const control = () => this.#threads.controlOf(thread);
    const note = (latest?: SessionView) => entry.view = latest ?? entry.view;
    const closed = Promise.withResolvers<CloseInfo>();
    const handle: SessionHandle = {
      id,
      get subject() {
        return entry.view.subject ?? handle.view().subject;
      },
      closed: closed.promise,
      view: () => entry.isFresh || !this.#open.has(id) ? entry.view : note(control()?.sessions({ id })[0]),
      close: (reason) =>
        void note(control()?.close({ id }, reason === undefined ? reason : String(reason))[0]),
      goAway: (options = {}) => {
        const checkedOptions = checkGoAway(options);
        return control()?.goAway(id, checkedOptions)?.sent ?? false;
      },
      reshape: (profile) => void note(control()?.reshape(id, checked(PROFILE, profile))),
    };
    const entry: Entry = { handle, closed, view, isFresh: false };
    this.#open.set(id, entry);
    return entry;
  }
}
