import { type Request, type Session, TrackReceiver } from "../session/mod.ts";
import { add, type FullName, type Id } from "../wire/mod.ts";
import { Source, type SourceHost } from "./source.ts";

/** A publisher this many Groups behind the one that it joined has not lagged, but started over. */
const RESTART_GROUPS = 3;

/** The subscriptions that feed one track, established or still unanswered. */
export class Sources {
  readonly #host: SourceHost;
  readonly #name: FullName;
  readonly #all = new Set<Source>();

  constructor(host: SourceHost, name: FullName) {
    this.#host = host;
    this.#name = name;
  }

  get size(): number {
    return this.#all.size;
  }

  get established(): Source[] {
    return [...this.#all].filter((source) => source.isEstablished);
  }

  /** Whether all that are sending are far behind: a restarted publisher, once its dead self has timed out. */
  get startedOver(): boolean {
    const { established } = this;
    const behind = ({ largest, joinedAt }: Source) =>
      largest !== undefined && add(largest.group, RESTART_GROUPS) <= joinedAt;
    return established.length > 0 && established.every(behind);
  }

  /** Whether this is the Group in which the source joined, and another that is sending has yet to reach it. */
  joinedAhead(source: Source, group: Id): boolean {
    return source.firstGroup === group &&
      this.some(({ isEstablished, paused, largest }) =>
        isEstablished && !paused && (largest?.group ?? -1) < group
      );
  }

  some(test: (source: Source) => boolean): boolean {
    return this.#all.values().some(test);
  }

  /** Sends SUBSCRIBE, with no filter, since every subscriber is to share it. */
  subscribe(session: Session, newGroup?: Id): Source {
    const source = this.#add(session, true);
    source.openingRequest = newGroup;
    source.receiver = TrackReceiver.subscribe(session, { track: this.#name, params: { newGroup } }, source);
    return source;
  }

  /** Accepts a PUBLISH. */
  accept(session: Session, request: Request<"PUBLISH">): void {
    const source = this.#add(session, false);
    source.receiver = TrackReceiver.published(session, request, source);
    source.receiver.start();
  }

  /** A source that this process feeds as a session would. */
  local(): Source {
    return this.#add(undefined, false);
  }

  /** The source has ended. Returns whether it was still one of these. */
  delete(source: Source): boolean {
    return this.#all.delete(source);
  }

  /** Cancels those that pass the test. */
  cancel(test: (source: Source) => boolean, code?: number): void {
    for (const source of this.#all) if (test(source) && this.#all.delete(source)) source.cancel(code);
  }

  #add(session: Session | undefined, onDemand: boolean): Source {
    const source = new Source(this.#host, session, onDemand);
    this.#all.add(source);
    return source;
  }
}
