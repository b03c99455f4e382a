import type { Clock } from "../../clock.ts";
import type { StreamEnd, SubgroupSink } from "../../session/mod.ts";
import { add, Body, type Id, type Location, MAX_ID, Status, type SubgroupHeader } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { IngestPosition, SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";

/** The track as a publisher's streams see it. */
export interface IngestHost {
  readonly clock: Clock;
  /** The present incarnation. */
  readonly log: TrackLog;
  /** An Object's header has come. This may start a new incarnation. */
  began(location: Location): void;
  /** The log has a new Object, or with no `entry` has changed in some other way. */
  changed(log: SubgroupLog, entry?: CachedObject): void;
  /** Runs a change to the log, and ends the track if that finds it malformed. */
  checked<T>(change: () => T): T | undefined;
  closed(ingest: SubgroupIngest): void;
}

/** One publisher stream, writing into its Subgroup's log. */
export class SubgroupIngest implements SubgroupSink, IngestPosition {
  position: Id = -1;
  midObject = false;
  readonly #host: IngestHost;
  readonly #header: SubgroupHeader;
  readonly #priority: number;
  #target?: { readonly track: TrackLog; readonly log: SubgroupLog };
  #subgroup?: Id;
  #previous?: Id;
  /** The last Object proper. */
  #last?: Id;
  #begunAt = 0;
  #ended = false;

  /** @param priority The track's default, for a header that has none. */
  constructor(host: IngestHost, header: SubgroupHeader, priority: number) {
    this.#host = host;
    this.#header = header;
    this.#priority = header.priority ?? priority;
  }

  begin(id: Id): void {
    if (this.#ended) return;
    const { group, subgroup, hasProperties } = this.#header;
    this.position = id;
    this.midObject = true;
    this.#begunAt = this.#host.clock.now();
    this.#subgroup ??= subgroup ?? id;
    this.#host.began({ group, object: id });
    const track = this.#host.log;
    if (this.#target?.track === track) return;
    this.#detach("reset");
    const log = track.open({ group, subgroup: this.#subgroup, priority: this.#priority, hasProperties });
    log.open(this);
    this.#target = { track, log };
  }

  object(id: Id, body: Body): void {
    if (!this.#target) return;
    const { track, log } = this.#target;
    const previous = this.#previous;
    this.#previous = id;
    this.midObject = false;
    if (body.status === Status.NORMAL) this.#last = id;
    // Some publishers never set FIRST_OBJECT, but nothing can come before Object 0.
    const first = previous === undefined && (this.#header.first || id === 0);
    const { group, subgroup } = log;
    const arrival = {
      group,
      object: id,
      subgroup,
      priority: this.#priority,
      body,
      at: this.#begunAt,
      first,
      previous,
    };
    const entry = this.#host.checked(() => track.add(arrival, log));
    if (entry || log.ingests > 1) this.#host.changed(log, entry);
  }

  end(how: StreamEnd): void {
    if (how === "complete") this.#complete();
    if (this.#ended) return;
    this.#ended = true;
    this.#detach(how);
    this.#host.closed(this);
  }

  #complete(): void {
    const [log, last] = [this.#target?.log, this.#last];
    if (!log || last === undefined) return;
    this.#host.checked(() => log.finalize(last));
    if (!this.#header.endsGroup || last !== this.#previous || last === MAX_ID) return;
    // Subscribers are told of a Group's end by a status, since their streams may be cut short with a FIN.
    this.#begunAt = this.#host.clock.now();
    this.object(add(last, 1), new Body({ status: Status.END_OF_GROUP }, this.#header.hasProperties));
  }

  #detach(how: StreamEnd): void {
    if (!this.#target) return;
    const { track, log } = this.#target;
    this.#target = undefined;
    log.close(this, how, this.#host.clock.now());
    track.closed(log);
    this.#host.changed(log);
  }
}
