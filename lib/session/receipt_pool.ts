/** How many receipts one session may have outstanding, each of which takes a stream. */
const MAX_OUTSTANDING = 16;

/** Shares receipts among their askers, so that a thousand tracks that end together do not take a thousand streams. */
export class ReceiptPool {
  readonly #send: () => Promise<boolean>;
  #outstanding = 0;
  /** The receipt that is sent when a place is free. It covers what all its askers have written. */
  #next?: PromiseWithResolvers<boolean>;

  /** @param send Asks the peer for one receipt, and never rejects. */
  constructor(send: () => Promise<boolean>) {
    this.#send = send;
  }

  /** Resolves with the outcome of a receipt that is sent no earlier than now. */
  async ask(): Promise<boolean> {
    if (this.#outstanding >= MAX_OUTSTANDING) return (this.#next ??= Promise.withResolvers()).promise;
    this.#outstanding++;
    const answered = await this.#send();
    this.#outstanding--;
    this.#next?.resolve(this.ask());
    this.#next = undefined;
    return answered;
  }
}
