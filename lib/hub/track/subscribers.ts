import type { TrackEnd } from "../../session/mod.ts";
import { compareIds, type Id, type RequestError } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";

/** Whoever wants a track. */
export interface Member {
  /** Whether it is another node's, which only this node's own publishers may serve, so that no loop can form. */
  readonly forNode?: boolean;
}

/** A request that waits for the track to have a publisher. */
export interface PendingRequest extends Member {
  /** Whether it goes on waiting when there is none to ask. */
  patient: boolean;
  /** Its NEW_GROUP_REQUEST. */
  readonly newGroup?: Id;
  /** The track has a publisher. Returns what is to be told of its Objects, if anything. */
  start(): Subscriber | undefined;
  refuse(error: RequestError): void;
}

/** A subscription, as its track sees it. */
export interface Subscriber extends Member {
  readonly paused: boolean;
  /** Whether its profile would rather be late than drop an Object. */
  readonly lossless: boolean;
  changed(log: SubgroupLog, entry?: CachedObject): void;
  datagram(entry: CachedObject, endsGroup: boolean): void;
  /** Nothing more will come. It is no longer in the track's audience. */
  finish(end: TrackEnd): void;
  /** As `finish`, but what it has queued is dropped. */
  abort(end: TrackEnd, resetCode: number): void;
}

/** Those who wait for one track, and those who get it. */
export class Subscribers {
  readonly waiting: Set<PendingRequest> = new Set();
  readonly audience: Set<Subscriber> = new Set();

  get wanted(): boolean {
    return this.audience.size + this.waiting.size > 0;
  }

  /** Whether any of this node's own clients wants it. */
  get wantedHere(): boolean {
    return this.audience.values().some(isHere) || this.waiting.values().some(isHere);
  }

  /** Whether any of those would wait for a publisher to come. */
  get patient(): boolean {
    return this.audience.values().some(isHere) ||
      this.waiting.values().some((each) => isHere(each) && each.patient);
  }

  /** Whether any subscriber would rather be late than lose an Object. */
  get lossless(): boolean {
    return this.audience.values().some(({ lossless }) => lossless);
  }

  /** The highest NEW_GROUP_REQUEST of those who wait. */
  get newGroup(): Id | undefined {
    return [...this.waiting].flatMap(({ newGroup }) => newGroup ?? []).sort(compareIds).at(-1);
  }

  /** Returns whether it was a member. */
  delete(member: PendingRequest | Subscriber): boolean {
    return this.waiting.delete(member as PendingRequest) || this.audience.delete(member as Subscriber);
  }

  /** Takes out of the audience, one by one, those that pass the test. */
  *dismiss(test: (audience: Subscriber) => boolean | undefined = () => true): Generator<Subscriber> {
    for (const audience of this.audience) {
      if (test(audience) && this.audience.delete(audience)) yield audience;
    }
  }
}

function isHere({ forNode }: Member): boolean {
  return !forNode;
}
