import type { NetworkPath } from "../../transport/connection.ts";

/**
 * What may wait in the transport beyond its congestion window: this share of it, or what it sends in this time if that
 * is more. Without it the link would stand idle from an acknowledgement until the next flush.
 */
const SLACK = { share: 1 / 8, ms: 5 } as const;

/** Unsent bytes are few if they are less than this share of the congestion window, and so leave in that share of a round trip. */
const FEW_SHARE = 1 / 3;

/** The transport is asked again once so many bytes have been released. */
const TRUSTED_BYTES = 16 * 1024;

/** With this much room the order of Objects is left to the transport, which spares the Scheduler its work. */
const AMPLE_BYTES = 64 * 1024;

/** A session's send window where the transport tells its own. It takes no receipts, so it holds for every peer. */
export class PathWindow {
  readonly #path: NetworkPath;
  #size = Infinity;
  #room = 0;
  #released = 0;

  constructor(path: NetworkPath) {
    this.#path = path;
  }

  /** As `SendWindow.room`: once the window is full this counts down from zero. */
  get room(): number {
    return this.#room >= AMPLE_BYTES ? Infinity : this.#room;
  }

  /** Whether the transport has sent all but a few of its bytes. */
  get hasNearlySent(): boolean {
    const { congestionWindow, unacknowledged } = this.#path.read();
    return unacknowledged < congestionWindow * (1 + FEW_SHARE);
  }

  /** No peer is silent, since QUIC acknowledges for each. */
  silent(_now: number): boolean {
    return false;
  }

  /** Whether `room` may be too far from the truth. */
  get isStale(): boolean {
    return this.#released >= TRUSTED_BYTES || this.#room < AMPLE_BYTES;
  }

  /** Brings `room` up to date. What has been released must have reached the transport. */
  measure(): void {
    const { congestionWindow, roundTrip, unacknowledged } = this.#path.read();
    this.#released = 0;
    this.#size = congestionWindow * (1 + Math.max(SLACK.share, SLACK.ms / roundTrip));
    this.#room = unacknowledged < this.#size ? this.#size - unacknowledged : Math.min(this.#room, 0);
  }

  /** Counts bytes that go to the transport. */
  release(bytes: number, _now: number): void {
    this.#released += bytes;
    this.#room = this.#room > 0 ? Math.max(0, this.#room - bytes) : this.#room - bytes;
  }

  /** If the window is full, calls `listener` when it is worth measuring again. */
  whenOpen(listener: () => void): void {
    if (this.#room <= 0) this.#path.onDrain(Math.ceil(this.#size) - 1, listener);
  }
}
