import { Alarm } from "../../clock.ts";
import { type ClassStats, DATAGRAM, type Requester, type ShapeClass } from "../../shape/core.ts";
import type { Id } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { Delivery } from "./delivery.ts";
import { fieldsOf, type FlowObservation } from "./observation.ts";
import type { DropCause } from "./observer.ts";
import type { Flow } from "./send_loop.ts";

/** One datagram on its way to one subscriber. It waits only for traffic that is no more urgent, and no longer than `max_hold`. */
export class DatagramFlow implements Flow {
  readonly requester: Requester;
  shapeClass: ShapeClass;
  readonly bytes: number;
  readonly since: number;
  readonly publisherPriority: number;
  readonly group: Id;
  readonly subgroup = DATAGRAM;
  readonly observation?: FlowObservation;
  readonly #delivery: Delivery;
  readonly #stats: ClassStats;
  readonly #endsGroup: boolean;
  readonly #done: (flow: DatagramFlow) => void;
  #entry?: CachedObject;
  #alarm?: Alarm;
  /** Whether the Scheduler has counted the datagram and lets it wait. */
  #admitted = false;

  constructor(
    delivery: Delivery,
    entry: CachedObject,
    how: { endsGroup: boolean; done(flow: DatagramFlow): void },
  ) {
    const { group, priority } = entry;
    const { sendLoop } = delivery;
    this.requester = delivery.params;
    this.shapeClass = classify(delivery, entry);
    this.bytes = entry.size;
    const delay = sendLoop.scheduler.chance.delay(this.shapeClass, delivery.name, entry);
    this.since = entry.storedAt + delay;
    this.publisherPriority = priority;
    this.group = group;
    this.#delivery = delivery;
    this.#entry = entry;
    this.#endsGroup = how.endsGroup;
    this.#done = how.done;
    this.#stats = sendLoop.scheduler.stats.of(this.shapeClass.name);
    this.#stats.offer(this.bytes);
    if (sendLoop.observation) this.observation = this.#observe(entry);
    if (delay === 0) sendLoop.wake(this);
    else this.#wakeAt(this.since);
  }

  /** The session's profile has been swapped. */
  reclassify(): void {
    this.shapeClass = classify(this.#delivery, this.#entry!);
    if (this.#admitted) this.#delivery.sendLoop.wake(this);
  }

  prepare(now: number): boolean {
    const { name, params, trackLog, sendLoop: { scheduler: { chance } } } = this.#delivery;
    if (!this.#entry) return false;
    const age = now - this.#entry.at;
    if (!params.passes(this.#entry)) this.drop("filtered");
    else if (this.#entry.exists && chance.loses(this.shapeClass, name, this.#entry)) this.drop("loss");
    else if (age > Math.min(params.objectTimeout(), params.subgroupTimeout())) this.drop("timeout");
    else if (age > trackLog.lifetime) this.drop("evicted");
    else if (this.#admitted && now >= this.#deadline) this.drop("overflow");
    return this.#entry !== undefined;
  }

  release(now: number): void {
    const { group, object, priority, body, storedAt } = this.#entry!;
    if (!this.#admitted) this.#delivery.sendLoop.scheduler.admitDatagram(this, now);
    this.#delivery.sendLoop.meter.transit.add(now - storedAt);
    const sent = this.#delivery.sender.datagram({
      group,
      object,
      priority,
      body,
      endsGroup: this.#endsGroup,
    });
    if (!sent) {
      this.#delivery.fail(`a datagram of ${body.payload.length} bytes is too large for the path`);
      return this.drop("unsendable");
    }
    this.#stats.deliver(this.bytes);
    this.observation?.sent(
      fieldsOf(this.#entry!, this.#stats),
      { storedAt, delay: this.shapeClass.delay, dueAt: this.since },
      now,
    );
    this.#end();
  }

  held(_now: number, at = Infinity): void {
    if (this.#admitted) return this.#wakeAt(Math.min(at, this.#deadline));
    const { sendLoop } = this.#delivery;
    // A more urgent flow may finish within this flush, and then there is room for this datagram too.
    sendLoop.afterFlush((now) => {
      if (!this.#entry) return;
      this.#admitted ||= sendLoop.scheduler.admitDatagram(this, now);
      if (this.#admitted) this.held(now, at);
      else this.drop("overflow");
    });
  }

  drop(cause: DropCause): void {
    if (!this.#entry) return;
    this.#stats.drop(this.bytes);
    this.observation?.dropped(fieldsOf(this.#entry, this.#stats), cause);
    this.#end();
  }

  get #deadline(): number {
    return this.since + this.shapeClass.queue.maxHold;
  }

  #observe(entry: CachedObject): FlowObservation {
    const { name: track, sender: { alias }, sendLoop: { observation } } = this.#delivery;
    const waiting = () => [fieldsOf(entry, this.#stats)];
    return observation!.follow({ kind: "datagram", track, alias }, entry.storedAt, waiting);
  }

  #wakeAt(time: number): void {
    const { sendLoop } = this.#delivery;
    (this.#alarm ??= new Alarm(sendLoop.clock, () => sendLoop.wake(this))).set(time);
  }

  #end(): void {
    this.#entry = undefined;
    this.#alarm?.clear();
    this.observation?.close();
    this.#delivery.sendLoop.forget(this);
    this.#done(this);
  }
}

function classify(
  { name: track, sender: { alias }, sendLoop }: Delivery,
  { group, object, priority }: CachedObject,
): ShapeClass {
  return sendLoop.scheduler.classify({ kind: "datagram", track, alias, group, object, priority });
}
