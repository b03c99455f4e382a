/** What quinn knows of the way to one peer, and receipts that rest on QUIC's own acknowledgements. */

import { systemClock, within } from "../../clock.ts";
import { yieldTurn } from "../../event_loop.ts";
import { LOWEST_ORDER, type NetworkPath, type PathFigures } from "../connection.ts";
import { NONE } from "./library.ts";
import type { Link } from "./link.ts";

const RECEIPT_MS = 10_000;

const figures = new Float64Array(5);

/** The {@linkcode NetworkPath} of one connection. */
export class QuinnPath implements NetworkPath {
  readonly #link: Link;
  #last: PathFigures = {
    roundTrip: 0,
    congestionWindow: 0,
    unacknowledged: 0,
    sentPackets: 0,
    lostPackets: 0,
  };
  #onDrain?: () => void;
  #receipts?: Map<number, (answered: boolean) => void>;
  #asked = 0;
  #ended = false;

  constructor(link: Link) {
    this.#link = link;
  }

  read(): PathFigures {
    const { library, reactor, id } = this.#link;
    if (this.#ended || library.sluice_figures(reactor.handle, id, figures) === NONE) return this.#last;
    return this.#last = {
      roundTrip: figures[0]!,
      congestionWindow: figures[1]!,
      unacknowledged: figures[2]!,
      sentPackets: figures[3]!,
      lostPackets: figures[4]!,
    };
  }

  onDrain(bytes: number, listener: () => void): void {
    if (this.#ended) return;
    const { library, reactor, id } = this.#link;
    this.#onDrain = listener;
    library.sluice_watch_drain(reactor.touch(), id, bytes);
  }

  /** As `Connection.receipt`. Every peer gives these, and they take no stream. */
  async receipt(order: number = LOWEST_ORDER): Promise<boolean> {
    // Streams that were opened in this turn are written to before it ends.
    await yieldTurn();
    if (this.#ended) return false;
    const { library, reactor, id } = this.#link;
    const number = this.#asked++ % 2 ** 32;
    const receipts = this.#receipts ??= new Map();
    library.sluice_ask_receipt(reactor.touch(), id, number, order === LOWEST_ORDER);
    const answer = new Promise<boolean>((resolve) => receipts.set(number, resolve));
    const answered = await within(systemClock, RECEIPT_MS, answer);
    receipts.delete(number);
    return answered ?? false;
  }

  /** The bytes that `onDrain` waits for have left. */
  drained(): void {
    if (this.#onDrain) queueMicrotask(this.#onDrain);
    this.#onDrain = undefined;
  }

  /** The receipt of this number is due. */
  answered(number: number): void {
    this.#receipts?.get(number)?.(true);
  }

  /** The connection has ended. */
  end(): void {
    this.read();
    this.#ended = true;
    this.#onDrain = undefined;
    for (const resolve of this.#receipts?.values() ?? []) resolve(false);
  }
}
