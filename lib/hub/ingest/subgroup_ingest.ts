import type { StreamEnd, SubgroupSink } from "../../session/mod.ts";
import { add, Body, type Id, MAX_ID, Status, type SubgroupHeader } from "../../wire/mod.ts";
import type { IngestPosition, SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { LogWriter } from "./log_writer.ts";

/** One of a publisher's subgroup streams, on its way into that Subgroup's log. */
export class SubgroupIngest implements SubgroupSink, IngestPosition {
  position: Id = -1;
  midObject = false;
  readonly #writer: LogWriter;
  readonly #done: () => void;
  readonly #header: SubgroupHeader;
  readonly #priority: number;
  #target?: { readonly track: TrackLog; readonly log: SubgroupLog };
  #subgroup?: Id;
  #previous?: Id;
  /** The last Object proper. */
  #last?: Id;
  #begunAt = 0;
  #ended = false;

  /** `priority` is the track's default, for a header that has none. `done` is called when the stream has ended. */
  constructor(
    writer: LogWriter,
    header: SubgroupHeader,
    { priority, done }: { priority: number; done(): void },
  ) {
    this.#writer = writer;
    this.#done = done;
    this.#header = header;
    this.#priority = header.priority ?? priority;
  }

  begin(id: Id): void {
    if (this.#ended) return;
    const { group, subgroup, hasProperties } = this.#header;
    this.position = id;
    this.midObject = true;
    this.#begunAt = this.#writer.log.clock.now();
    this.#subgroup ??= subgroup ?? id;
    this.#writer.begin({ group, object: id });
    const track = this.#writer.log;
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
    this.#writer.object(arrival, track, log);
  }

  end(how: StreamEnd): void {
    if (how === "complete") this.#complete();
    if (this.#ended) return;
    this.#ended = true;
    this.#detach(how);
    this.#done();
  }

  #complete(): void {
    const [log, last] = [this.#target?.log, this.#last];
    if (!log || last === undefined) return;
    this.#writer.checked(() => log.finalize(last));
    if (!this.#header.endsGroup || last !== this.#previous || last === MAX_ID) return;
    // Subscribers are told of a Group's end by a status, since their streams may be cut short with a FIN.
    this.#begunAt = this.#writer.log.clock.now();
    this.object(add(last, 1), new Body({ status: Status.END_OF_GROUP }, this.#header.hasProperties));
  }

  #detach(how: StreamEnd): void {
    if (!this.#target) return;
    const { track, log } = this.#target;
    this.#target = undefined;
    log.close(this, how, this.#writer.log.clock.now());
    track.closed(log);
    track.notifier.changed(log);
  }
}
