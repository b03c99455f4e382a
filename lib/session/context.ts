import { getLogger, type Logger } from "@logtape/logtape";
import type { Clock, Timer } from "../clock.ts";
import { type Limits, limitsOf } from "../limits.ts";
import { type Cause, Meter } from "../meter.ts";
import { ClosedError, type CloseInfo, type Connection } from "../transport/connection.ts";
import { Turns } from "../turns.ts";
import { type Body, type Draft, SessionCode, SessionError } from "../wire/mod.ts";
import { Allowance } from "./allowance.ts";
import { Refusals } from "./compat/refusals.ts";
import type { SessionObserver } from "./observer.ts";
import type { Quirks } from "./quirks.ts";
import { RequestIds } from "./requests/request_ids.ts";
import { SharedBuffers } from "./streams/shared_buffers.ts";
import { UnfinishedObjects } from "./streams/unfinished_objects.ts";
import { TokenCache } from "./token_cache.ts";
import { Watchdog } from "./watchdog.ts";
import { nextSessionId } from "./ids.ts";

/** What a {@linkcode Context} is made from. */
export interface ContextOptions {
  readonly role: "client" | "server";
  readonly clock: Clock;
  readonly draft: Draft;
  readonly limits?: Partial<Limits>;
  readonly meter?: Meter;
}

const LIMIT_OF_CODE: Readonly<Record<number, Cause>> = {
  [SessionCode.TOO_MANY_REQUEST_UPDATES]: "requestUpdates",
  [SessionCode.AUTH_TOKEN_CACHE_OVERFLOW]: "tokenCache",
};

/** The steps, as `Turns` counts them, that ending one request takes. */
const RELEASE_STEPS = 5;

/** What all the streams of one session share, and the one way to end it. */
export class Context {
  /** Unique in this process. */
  readonly id: number = nextSessionId();
  readonly log: Logger = getLogger(["sluice", "session"]).with({ session: this.id });
  readonly isServer: boolean;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly meter: Meter;
  readonly requestIds: RequestIds;
  readonly tokens: TokenCache;
  readonly watchdog: Watchdog;
  readonly unfinishedObjects: UnfinishedObjects;
  readonly allowance: Allowance;
  readonly refusals: Refusals = new Refusals(this);
  /** The Objects that have come from the peer. */
  readonly received = { objects: 0, bytes: 0 };
  /** The memory of writes that the transport has not taken, leaving aside `sharedBuffers`. */
  unsent = 0;
  readonly sharedBuffers: SharedBuffers = new SharedBuffers();
  /** The part of `unsent` that is on request streams. */
  unread = 0;
  /** The agreed draft. Once the peer's SETUP has come, it is adjusted for the peer's quirks. */
  draft: Draft;
  quirks: Quirks = {};
  observer?: SessionObserver;
  /** How many unanswered REQUEST_UPDATEs the peer takes on one request. */
  peerUpdates = Infinity;
  /** How many of the session's readers wait for a turn. */
  awaitingTurn = 0;
  #closed?: CloseInfo;
  readonly #turns: Turns;
  readonly #parts = new Set<() => void>();
  readonly #released = Promise.withResolvers<void>();
  readonly #listeners = new Set<(info: CloseInfo) => void>();

  constructor(readonly connection: Connection, options: ContextOptions) {
    this.isServer = options.role === "server";
    this.clock = options.clock;
    this.draft = options.draft;
    this.limits = limitsOf(options.limits);
    this.meter = options.meter ?? new Meter();
    this.requestIds = new RequestIds(this.isServer);
    this.tokens = new TokenCache(this.limits.tokenCache);
    this.watchdog = new Watchdog(this.clock, (callback) => this.guard(callback));
    this.unfinishedObjects = new UnfinishedObjects(this.clock, this.limits.unfinishedBytes);
    this.#turns = Turns.of(this.clock);
    // The draft has no session code for load.
    this.allowance = new Allowance(
      this.clock,
      this.limits,
      (cause, reason) => this.expel(cause, SessionCode.INTERNAL_ERROR, reason),
    );
    this.allowance.trusted = !this.isServer;
    connection.closed.then((info) => this.#end(info));
  }

  /** Bytes of the peer's Objects that have begun to come and are not whole. */
  get unfinished(): number {
    return this.unfinishedObjects.bytes;
  }

  /** How the session ended, once it has. */
  get closed(): CloseInfo | undefined {
    return this.#closed;
  }

  /** Calls `listener` when the session ends, or at once if it has. Returns a function that removes it. */
  onClose(listener: (info: CloseInfo) => void): () => void {
    if (this.#closed) listener(this.#closed);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once the session has ended and all its requests have been told. */
  get released(): Promise<void> {
    return this.#released.promise;
  }

  /** As `onClose`, for parts of which a session may have thousands. They are told later, in slices. */
  onRelease(release: () => void): () => void {
    if (this.#closed) this.soon(release);
    else this.#parts.add(release);
    return () => this.#parts.delete(release);
  }

  /** Accounts for work that the peer has caused. Returns a promise, in order of asking, if that work must wait. */
  turn(steps: number): Promise<void> | undefined {
    if (this.awaitingTurn === 0 && this.#turns.spend(steps)) return undefined;
    this.awaitingTurn++;
    return new Promise((resolve) =>
      this.#turns.later(this, () => {
        this.awaitingTurn--;
        this.#turns.spend(steps);
        resolve();
      })
    );
  }

  /** Runs a guarded callback in its turn, and never in the present call. */
  inTurn(steps: number, callback: () => void): void {
    this.spawn(Promise.resolve(this.turn(steps)).then(callback));
  }

  /** Counts an Object that has come. */
  count({ frame }: Body): void {
    this.received.objects++;
    this.received.bytes += frame.length;
    this.meter.received.objects++;
    this.meter.received.bytes += frame.length;
  }

  close(code: number, reason: string): void {
    this.connection.close(this.draft.codes.close.fit(code), reason);
    this.#end({ code, reason, local: true });
  }

  /** Closes the session of a peer that has gone over a limit. */
  expel(cause: Cause, code: number, reason: string): void {
    if (!this.#closed) this.meter.refuse(cause);
    this.close(code, reason);
  }

  /** Lets a task run on its own. Whatever it throws ends this session and no other. */
  spawn(task: Promise<unknown>): void {
    task.catch((error) => this.fail(error));
  }

  /** Runs a callback of this session's, so that what it throws reaches neither its caller nor the event loop. */
  guard(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Runs a guarded callback once the present call has returned. */
  soon(callback: () => void): void {
    queueMicrotask(() => this.guard(callback));
  }

  /** Runs a guarded callback after `ms`, unless the session ends first. */
  after(ms: number, callback: () => void): Timer {
    const timer = this.clock.after(ms, () => {
      forget();
      this.guard(callback);
    });
    const forget = this.onClose(() => timer.cancel());
    return {
      cancel() {
        timer.cancel();
        forget();
      },
    };
  }

  /** Ends the session: with the code of a SessionError, and for any other error as a bug, which is logged. */
  fail(error: unknown): void {
    if (error instanceof ClosedError) return;
    if (error instanceof SessionError) {
      const limit = LIMIT_OF_CODE[error.code];
      if (limit) return this.expel(limit, error.code, error.message);
      return this.close(this.draft.behavior.preciseCodes ? error.precise : error.code, error.message);
    }
    this.log.error("internal error: {error}", { error });
    this.close(SessionCode.INTERNAL_ERROR, "internal error");
  }

  #end(info: CloseInfo): void {
    if (this.#closed) return;
    this.#closed = info;
    this.watchdog.stop();
    for (const listener of this.#listeners) this.guard(() => listener(info));
    this.#listeners.clear();
    this.soon(() => this.#turns.run(this, this.#releaseParts()));
  }

  *#releaseParts(): Generator<number> {
    for (const release of this.#parts) {
      this.#parts.delete(release);
      this.guard(release);
      yield RELEASE_STEPS;
    }
    this.#released.resolve();
  }
}
