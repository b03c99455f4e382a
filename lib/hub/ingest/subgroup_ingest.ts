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
    this.position = id;
    this.midObject = true;
    this.#begunAt = this.#writer.log.clock.now();
    this.#subgroup ??= this.#header.subgroup ?? id;
    this.#writer.begin({ group: this.#header.group, object: id });
    this.attach();
  }

  /** A large Object may take seconds to come, during which its publisher is not quiet. */
  busy(): undefined {
    if (this.midObject) this.#writer.touch(this.#header.group);
  }

  object(id: Id, body: Body): void {
    if (this.#ended) return;
    this.midObject = false;
    if (body.status === Status.END_OF_TRACK) this.#endOfTrack(id, body);
    else this.#store(id, body);
  }

  lost(reason: string): void {
    // A stream that brought no Object has no log yet.
    if (!this.#target) this.begin(0);
    if (this.#target) this.#target.log.loss = reason;
  }

  end(how: StreamEnd): void {
    if (how === "complete" && !this.#ended) this.#complete();
    if (this.#ended) return;
    this.#ended = true;
    this.#detach(how);
    this.#done();
  }

  /** Joins the Subgroup's log in the track log that the writer has now, and returns it. */
  readonly attach = (): SubgroupLog | undefined => {
    const { group, hasProperties, endsGroup } = this.#header;
    const [track, subgroup] = [this.#writer.log, this.#subgroup];
    if (this.#target?.track === track) return this.#target.log;
    this.#detach("reset");
    if (this.#ended || subgroup === undefined || group < this.#writer.floor) return undefined;
    const log = track.open({ group, subgroup, priority: this.#priority, hasProperties, endsGroup });
    log.open(this);
    this.#target = { track, log };
    return log;
  };

  #store(id: Id, body: Body, implied = false): void {
    const previous = this.#previous;
    this.#previous = id;
    if (body.status === Status.NORMAL) this.#last = id;
    this.#writer.object({
      group: this.#header.group,
      object: id,
      subgroup: this.#subgroup,
      priority: this.#priority,
      body,
      at: this.#begunAt,
      // Some publishers never set FIRST_OBJECT, but nothing can come before Object 0.
      first: previous === undefined && (this.#header.first || id === 0),
      previous,
      implied,
      publisher: this.#writer.publisher,
    }, this.attach);
  }

  #endOfTrack(id: Id, body: Body): void {
    const { group } = this.#header;
    const { log } = this.#writer;
    const ends = this.#writer.end(group);
    if (ends === undefined) return this.end("reset");
    if (ends === "group") return this.#store(id, this.#endOfGroup());
    const taken = log.covering({ group, object: id })?.exists === false && !log.final;
    if (!taken || group === MAX_ID) return this.#store(id, body);
    // The Group has ended already, so the status goes to the next Group, where it means the same (section 7.1).
    const header = { ...this.#header, group: add(group, 1), subgroup: 0, first: true };
    const next = new SubgroupIngest(this.#writer, header, { priority: this.#priority, done() {} });
    next.begin(0);
    next.#store(0, body);
    next.end("cut");
  }

  #endOfGroup(): Body {
    return new Body({ status: Status.END_OF_GROUP }, this.#header.hasProperties);
  }

  #complete(): void {
    const last = this.#last;
    if (last === undefined) return;
    const writer = this.#writer;
    writer.checked(() => {
      const log = this.attach();
      if (log) writer.log.consistency.endSubgroupAt(log, last, { publisher: writer.publisher });
    });
    if (this.#ended || !this.#header.endsGroup || last !== this.#previous || last === MAX_ID) return;
    // The cache keeps a Group's end as a status, which is also what subscribers get who cannot be sent the bit.
    this.#begunAt = writer.log.clock.now();
    this.#store(add(last, 1), this.#endOfGroup(), true);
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
