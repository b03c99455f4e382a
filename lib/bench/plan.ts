/** The fewest bytes that an Object can have: it carries its time of writing. */
export const MIN_OBJECT_SIZE = 8;

/** A steady stream of equal Objects. */
export interface TrackLoad {
  readonly name: string;
  /** Bytes in each Object. */
  readonly size: number;
  /** Objects a second. */
  readonly rate: number;
  /** Objects in each Group. */
  readonly group: number;
  readonly priority?: number;
}

/** What to drive through a relay. Times are milliseconds. */
export interface Plan {
  /** Each publisher's namespace is this and then its number. */
  readonly namespace: string;
  readonly publishers: number;
  /** Sessions that only subscribe, shared out evenly among the publishers. */
  readonly subscribers: number;
  /** The publishers form rooms of this many, and each subscribes to the others in its room. */
  readonly room: number;
  /** What each publisher sends. */
  readonly tracks: readonly TrackLoad[];
  /** How long the load runs before measuring begins. */
  readonly warmup: number;
  readonly duration: number;
}

/** The publishers that each session subscribes to. The first sessions are the publishers themselves. */
export function interests({ publishers, subscribers, room }: Plan): number[][] {
  const roommates = (own: number) => {
    const first = own - own % room;
    return Array.from({ length: Math.min(room, publishers - first) }, (_, index) => first + index)
      .filter((other) => other !== own);
  };
  return Array.from(
    { length: publishers + subscribers },
    (_, index) => index < publishers ? roommates(index) : [(index - publishers) % publishers],
  );
}
