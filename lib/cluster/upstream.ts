import { getLogger } from "@logtape/logtape";
import type { Timer } from "../clock.ts";
import type { NetworkScope } from "../hub/mod.ts";
import type { Request, Session } from "../session/mod.ts";
import { type Namespace, type RequestError, safeNamespace } from "../wire/mod.ts";
import type { Link, LinkContext } from "./link.ts";
import { spirals } from "./ring_guard.ts";

const log = getLogger(["sluice", "link"]);

/** How long upstream's namespaces outlast their SUBSCRIBE_NAMESPACE, so that a reconnection withdraws none. */
const LINGER_MS = 2000;

/** The pause before SUBSCRIBE_NAMESPACE is sent again after upstream has refused it. */
const REFUSED_MS = 10_000;

/** One scope's link to the upstream relay. It mirrors upstream's namespaces while a local peer watches any. */
export class UpstreamRelay {
  readonly link: Link;
  readonly #context: LinkContext;
  readonly #scope: NetworkScope;
  #watchers = 0;
  #request?: Request;
  #opening = false;
  #retry?: Timer;

  constructor(context: LinkContext, { scope, link }: { scope: NetworkScope; link: Link }) {
    this.link = link;
    this.link.onParting = () => this.#ask();
    this.#context = context;
    this.#scope = scope;
  }

  /**
   * The URL of a scope at upstream: the scope's path goes after that of `base`. Absent if a URL would alter the path,
   * as with `..`, or if the path has been round a ring.
   */
  static urlOf(base: URL, path: string): URL | undefined {
    if (spirals(path)) return undefined;
    const url = new URL(base);
    if (path === "/") return url;
    const wanted = url.pathname = base.pathname.replace(/\/$/, "") + path;
    return path.startsWith("/") && url.pathname === wanted ? url : undefined;
  }

  /** Keeps the scope told of upstream's namespaces, until the function that is returned is called. */
  discover(): () => void {
    if (this.#watchers++ === 0 && !this.#request) this.#ask();
    return () => {
      this.#watchers--;
      // A watcher that only changes its prefix calls `discover` again before this microtask runs.
      queueMicrotask(() => {
        if (this.#watchers > 0) return;
        this.#retry?.cancel();
        this.#request?.cancel();
        this.#request = undefined;
      });
    };
  }

  get #wanted(): boolean {
    return this.#watchers > 0 && !this.#context.signal.aborted;
  }

  async #ask(): Promise<void> {
    if (this.#opening) return;
    this.#opening = true;
    this.#retry?.cancel();
    let session;
    while (this.#wanted && !(session = this.link.session)) await this.link.open(true);
    this.#opening = false;
    if (session && this.#wanted) session.guard(() => this.#follow(session));
  }

  /** Subscribes to the empty prefix, which serves every watcher. A session's prefixes may not overlap. */
  #follow(session: Session): void {
    const { clock } = this.#scope;
    const told = new Map<string, () => void>();
    const withdraw = (namespace: Namespace) => {
      told.get(safeNamespace(namespace))?.();
      told.delete(safeNamespace(namespace));
    };
    this.#request?.cancel();
    const request = this.#request = session.request({ kind: "SUBSCRIBE_NAMESPACE", prefix: [], params: {} });
    request.listener = {
      message: (message) => {
        if (message.kind === "NAMESPACE_DONE") withdraw(message.suffix);
        if (message.kind !== "NAMESPACE" || told.has(safeNamespace(message.suffix))) return;
        told.set(safeNamespace(message.suffix), this.#scope.announce(message.suffix));
      },
      end: (cause: RequestError) => {
        if (this.#request !== request || !session.takesRequests || !this.#wanted) return;
        log.warn("Upstream does not tell of its namespaces: {cause}", { cause: cause.message });
        this.#retry = clock.after(REFUSED_MS, () => this.#ask());
      },
    };
    request.over.then(() => {
      const forget = () => told.forEach((release) => release());
      if (this.#wanted) clock.after(LINGER_MS, forget);
      else forget();
    });
  }
}
