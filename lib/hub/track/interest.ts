import { compareIds, type Id, type RequestError } from "../../wire/mod.ts";
import { type Reach, reaches } from "../reach.ts";
import { type Subscriber, Subscribers } from "./subscribers.ts";

/** A SUBSCRIBE or TRACK_STATUS that waits for the track to have a publisher. */
export interface PendingRequest {
  readonly reach: Reach;
  /** Whether it goes on waiting when there is no publisher to ask, as RENDEZVOUS_TIMEOUT makes it. */
  patient: boolean;
  /** Whether it is a SUBSCRIBE that is not paused. */
  readonly forwards?: boolean;
  /** Whether its answer depends on Largest Object, which is out of date while the publisher is paused. */
  readonly needsLargest?: boolean;
  /** Its NEW_GROUP_REQUEST. */
  readonly newGroup?: Id;
  /** Accepts the request. Returns the subscriber that it has become, if it is a SUBSCRIBE. */
  start(): Subscriber | undefined;
  refuse(error: RequestError): void;
}

/** Who wants one track: the requests that are pending, and the subscribers. */
export class Interest {
  readonly pending: Set<PendingRequest> = new Set();
  readonly subscribers: Subscribers = new Subscribers();

  /** Whether anyone wants the track who may be served by a publisher at this distance. */
  wants(distance: Reach = "local"): boolean {
    const served = ({ reach }: { reach: Reach }) => reaches(reach, distance);
    return this.subscribers.values().some(served) || this.pending.values().some(served);
  }

  /** Whether anyone would wait for another relay to get a publisher. */
  get patient(): boolean {
    return this.subscribers.values().some(({ reach }) => reaches(reach, "remote")) ||
      this.pending.values().some(({ reach, patient }) => patient && reaches(reach, "remote"));
  }

  /** Whether anyone is to be sent Objects. */
  get forwards(): boolean {
    return this.subscribers.values().some(({ paused }) => !paused) ||
      this.pending.values().some(({ forwards }) => forwards);
  }

  /** Whether any subscriber would rather be late than lose an Object. */
  get lossless(): boolean {
    return this.subscribers.values().some(({ lossless }) => lossless);
  }

  /** The highest NEW_GROUP_REQUEST among the pending requests. */
  get newGroup(): Id | undefined {
    return [...this.pending].flatMap(({ newGroup }) => newGroup ?? []).sort(compareIds).at(-1);
  }
}
