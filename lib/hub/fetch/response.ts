import { Alarm } from "../../clock.ts";
import type { FetchWriter, StreamOwner } from "../../session/mod.ts";
import { FILL, type Requester, type ShapeClass } from "../../shape/core.ts";
import { endOfGroup, type FullName, type Id, ResetCode } from "../../wire/mod.ts";
import { CachedObject } from "../cache/cached_object.ts";
import { fieldsOf, type FlowObservation } from "../delivery/observation.ts";
import type { Flow, SendLoop } from "../delivery/send_loop.ts";
import { type CursorParts, FetchCursor } from "./cursor.ts";

/** The memory of a response, with its cursor, its writer and its stream. */
const RESPONSE_BYTES = 2048;

/** What a FETCH response or a fill is made from. */
export interface ResponseParts extends CursorParts {
  readonly name: FullName;
  readonly sendLoop: SendLoop;
  readonly requester: Requester;
  /** When the request came, if it has had to wait for a publisher's answer since. */
  readonly askedAt?: number;
  /** What sets a fill apart. */
  readonly fill?: { readonly alias: Id; readonly priority?: number; readonly yields: boolean };
  open(owner: StreamOwner): FetchWriter;
  /** Called once, when its stream has been ended: with the reset code if that was early. */
  done(failure?: number): void;
}

/** One fetch stream on its way to a subscriber. It has no queue, so no overflow policy can take from it. */
export class FetchResponse implements Flow, StreamOwner {
  readonly requester: Requester;
  readonly subscriberPriority?: number;
  readonly yields?: boolean;
  readonly subgroup = FILL;
  readonly observation?: FlowObservation;
  shapeClass!: ShapeClass;
  bytes = 0;
  since = 0;
  publisherPriority: number;
  group: Id = 0;
  /** Whether it has Objects at hand, so that it waits for the link and not for upstream. */
  sending = false;
  readonly #parts: ResponseParts;
  readonly #cursor: FetchCursor;
  readonly #writer: FetchWriter;
  readonly #alarm: Alarm;
  readonly #askedAt: number;
  readonly #forgetFault: () => void;
  #head?: CachedObject;
  #ended = false;

  constructor(parts: ResponseParts) {
    const { sendLoop, log, fill } = parts;
    const wake = () => this.#ended || sendLoop.wake(this);
    this.requester = parts.requester;
    this.subscriberPriority = fill?.priority;
    this.yields = fill?.yields;
    this.publisherPriority = log.properties.priority;
    this.#parts = parts;
    this.#askedAt = parts.askedAt ?? sendLoop.clock.now();
    this.observation = sendLoop.observation?.follow(
      { kind: "fetch", track: parts.name, alias: fill?.alias },
      this.#askedAt,
    );
    this.#alarm = new Alarm(sendLoop.clock, wake);
    sendLoop.workload.hold(RESPONSE_BYTES + parts.rangeFilters.bytes);
    this.#cursor = new FetchCursor(parts, sendLoop.workload, wake);
    this.#writer = parts.open(this);
    this.#forgetFault = log.onMalformed(() => this.fail(ResetCode.MALFORMED_TRACK));
  }

  /** The request's priority has changed. */
  reorder(): void {
    this.#writer.stream.setOrder(this.order());
    this.unblocked();
  }

  /** Ends the response early. */
  fail(code: number): void {
    if (this.#ended) return;
    // A fill has no request of its own to carry an error (section 3.4.1).
    if (this.#parts.fill) this.#writer.failOnceOpen(code);
    else this.#writer.fail(code);
    this.#end(code);
  }

  prepare(now: number): boolean {
    while (!this.#ended && !this.#writer.stream.blocked) {
      let step = this.#cursor.peek(now);
      if (step instanceof CachedObject) {
        if (!this.#offer(step, now)) return false;
        if (!this.#loses(step)) return true;
        step = this.#lose(step);
      }
      if (step === "end") {
        this.#writer.finish();
        this.#end();
      } else if ("waitUntil" in step) {
        this.sending &&= !this.#cursor.awaitsUpstream;
        this.#alarm.set(step.waitUntil);
        break;
      } else {
        this.#writer.write(step);
        this.#cursor.pass(step);
      }
    }
    const { blocked, isOpen } = this.#writer.stream;
    this.observation?.waits(blocked ? isOpen ? "flow-control" : "stream-credit" : undefined, now);
    return false;
  }

  release(now: number): void {
    const entry = this.#head!;
    const stats = this.#parts.sendLoop.scheduler.stats.of(this.shapeClass.name);
    this.#head = undefined;
    const written = this.#writer.write(entry);
    this.#parts.sendLoop.workload.onGrowth?.(written);
    const ending = this.#writer.marksEndings ? this.#parts.log.endingOf(entry) : undefined;
    if (ending) this.#writer.write(ending);
    // Nothing of a Group can be written after its end, though the log may forget that end and take in more.
    this.#cursor.pass(ending ? endOfGroup(entry.group) : entry);
    this.#parts.sendLoop.meter.cache[entry.storedAt <= this.#askedAt ? "hits" : "misses"]++;
    stats.offer(entry.size);
    stats.deliver(entry.size);
    this.observation?.sent(
      fieldsOf(entry, stats),
      { storedAt: Math.max(entry.storedAt, this.#askedAt), delay: this.shapeClass.delay, dueAt: this.since },
      now,
    );
  }

  held(_now: number, at?: number): void {
    this.#head = undefined;
    if (at !== undefined) this.#alarm.set(at);
  }

  order(): number {
    return this.#parts.sendLoop.order(this);
  }

  urgency(): number {
    return this.#parts.sendLoop.scheduler.urgency(this);
  }

  unblocked(): void {
    if (!this.#ended) this.#parts.sendLoop.wake(this);
  }

  stopped(): void {
    this.fail(ResetCode.CANCELLED);
  }

  stalled(): void {
    // The subscriber learns of a fill only from its stream, so a fill waits for stream credit without limit.
    if (this.#writer.stream.isOpen || !this.#parts.fill) this.fail(ResetCode.TOO_FAR_BEHIND);
  }

  #offer(entry: CachedObject, now: number): boolean {
    const { name: track, fill, sendLoop } = this.#parts;
    const { group, subgroup, object, priority } = entry;
    const meta = { kind: "fetch", track, alias: fill?.alias, group, subgroup, object, priority } as const;
    this.shapeClass = sendLoop.scheduler.classify(meta);
    const delay = sendLoop.scheduler.chance.delay(this.shapeClass, track, entry);
    this.since = Math.max(entry.storedAt, this.#askedAt) + delay;
    if (delay > 0 && this.since > now) {
      this.#alarm.set(this.since);
      return false;
    }
    this.#head = entry;
    this.sending = true;
    this.bytes = entry.size;
    this.publisherPriority = priority;
    this.group = group;
    return true;
  }

  /** A FETCH is how a subscriber repairs a loss, so it loses Objects only in a class that names it. */
  #loses(entry: CachedObject): boolean {
    const { name, sendLoop } = this.#parts;
    return sendLoop.scheduler.chance.loses(this.shapeClass, name, entry) && sendLoop.isOpen &&
      (this.shapeClass.match?.kinds?.includes("fetch") ?? false);
  }

  /** Returns the step that stands for the Object, which is counted once that step marks its own Location. */
  #lose(entry: CachedObject): ReturnType<FetchCursor["withhold"]> {
    const step = this.#cursor.withhold(entry);
    this.#head = undefined;
    if ("cause" in step && step.cause === "unknown") {
      const stats = this.#parts.sendLoop.scheduler.stats.of(this.shapeClass.name);
      stats.offer(entry.size);
      stats.drop(entry.size);
      this.observation?.dropped(fieldsOf(entry, stats), "loss");
    }
    return step;
  }

  #end(failure?: number): void {
    this.#ended = true;
    this.#alarm.clear();
    this.#cursor.close();
    this.#forgetFault();
    this.#parts.sendLoop.workload.hold(-RESPONSE_BYTES - this.#parts.rangeFilters.bytes);
    this.#parts.sendLoop.forget(this);
    this.#parts.done(failure);
  }
}
