/** The names of the tracks. */
export const SYMBOLS: readonly string[] = Array.from({ length: 1000 }, (_, index) => `S${index}`);

/** One Object of a track, as JSON. */
export interface Update {
  /** How many updates of this symbol came before. */
  readonly serial: number;
  readonly price: number;
}
