import type { Peer, Track } from "../hub/mod.ts";
import { RequestEnded } from "../session/mod.ts";
import { DeliveryError } from "./delivery_error.ts";

const CANCELLED = new RequestEnded("cancelled").message;

/** The parts of the relay's subscription to a client's track that its writer follows. */
export interface Outgoing {
  readonly backlog: number;
  readonly over: Promise<void>;
  readonly failure?: Error;
  onFailure?: (error: Error) => void;
  onEase?: () => void;
}

/** Finds out when Objects that were written to a track cannot have reached the relay. */
export class WriteWatch {
  /** Set once something has been written, and something has gone wrong. */
  error?: DeliveryError;
  readonly #peer: Peer;
  readonly #track: Track;
  readonly #onRetired: () => void;
  readonly #failed = Promise.withResolvers<DeliveryError>();
  /** How many of the subscriptions that are followed are not over. */
  #followed = 0;
  /** Present while a writer waits for the backlog to shrink. */
  #eased?: PromiseWithResolvers<void>;
  #fault?: string;
  #written = false;
  /** True from a write until the microtask in which the subscriptions are offered its Object. */
  #fresh = false;
  #retired = false;

  constructor(peer: Peer, track: Track, onRetired: () => void) {
    this.#onRetired = onRetired;
    this.#peer = peer;
    this.#track = track;
  }

  /** Resolves with `error` when that is set. */
  get failed(): Promise<DeliveryError> {
    return this.#failed.promise;
  }

  /** The relay's subscriptions to the track, which are followed from now on. */
  subscriptions(): Outgoing[] {
    const all = [...this.#peer.subscriptions.of(this.#track)];
    for (const subscription of all) this.follow(subscription);
    return all;
  }

  follow(subscription: Outgoing): void {
    if (subscription.onFailure) return;
    subscription.onFailure = ({ message }) => this.#fail(message);
    subscription.onEase = this.#ease;
    this.#followed++;
    subscription.over.then(() => {
      this.#followed--;
      this.#ease();
    });
    if (subscription.failure) this.#fail(subscription.failure.message);
  }

  /** Resolves once no subscription has a backlog, or `error` is set. */
  async drained(): Promise<void> {
    while (!this.error && this.subscriptions().some(({ backlog }) => backlog > 0)) {
      await (this.#eased ??= Promise.withResolvers()).promise;
    }
  }

  /** An Object is being written. */
  wrote(): void {
    if (this.#fresh) return;
    this.#written = this.#fresh = true;
    queueMicrotask(() => this.#fresh = false);
    if (this.#track.subscriberCount > this.#followed) this.subscriptions();
    if (this.#fault) this.#fail(this.#fault);
  }

  /** The session has ended, and whatever was in flight is lost. */
  sessionEnded(): void {
    this.#fail("the session has ended");
  }

  /** The application is about to close the session, which is a failure only if something is left to send. */
  closing(): void {
    if (this.#fresh || this.subscriptions().some(({ backlog }) => backlog > 0)) this.sessionEnded();
    this.retire();
  }

  /** Nothing that happens from now on is a failure. */
  retire(): void {
    this.#retired = true;
    this.#onRetired();
  }

  #fail(reason: string): void {
    if (this.#retired || this.error) return;
    this.#fault ??= reason === CANCELLED
      ? "the relay cancelled the track"
      : reason.replace(/^the peer/, "the relay");
    if (!this.#written) return;
    this.error = new DeliveryError(`not all that was written has arrived: ${this.#fault}`);
    this.#failed.resolve(this.error);
    this.#ease();
  }

  readonly #ease = (): void => {
    this.#eased?.resolve();
    this.#eased = undefined;
  };
}
