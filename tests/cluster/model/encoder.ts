/** The publishers of the model: library clients whose payloads say which run of an encoder made them. */

import { openClient } from "../../../lib/client/mod.ts";

export const PER_GROUP = 4;

/** One run of an encoder. Redundant publishers share it, and so send the same Objects. */
export class Run {
  /** How many Objects it has made. */
  made = 0;
  /** When it began, and when a publisher last sent one of its Objects. */
  startedAt = Infinity;
  sentAt = -Infinity;
  /** Whether a publisher has ended the track properly. */
  ended = false;
  /** Whether a cluster cannot tell that it began after the others had stopped. */
  crowded = false;
  /** Where its publishers have ended Groups. */
  ends = new Set();

  constructor(readonly id: number, readonly firstGroup: number) {}

  get group() {
    return this.firstGroup + Math.floor(this.made / PER_GROUP);
  }
}

/** A session that sends a run's Objects from the start of its next Group on. */
export class Encoder {
  frozen = false;
  gone = false;
  /** Since when it has sent an Object at every step. */
  sendingSince = Infinity;
  /** When it sent its first Object. */
  beganAt = Infinity;
  #client;
  #writer;
  /** The index in the run of its next Object. */
  #next;
  /** The Location after its last Object. */
  #end;

  constructor(relay, readonly run: Run, announces: boolean) {
    this.clock = relay.mesh.clock;
    this.link = relay.link();
    this.#open(announces).catch(() => this.gone = true);
  }

  /** Sends the run's newest Object. After a freeze it goes on at the next Group, as an encoder that dropped frames. */
  step() {
    const { run } = this;
    const index = run.made - 1;
    const object = index % PER_GROUP;
    if (this.gone || this.frozen || !this.#writer || (index !== this.#next && object !== 0)) {
      return void (this.sendingSince = Infinity);
    }
    const group = run.firstGroup + Math.floor(index / PER_GROUP);
    if (object === 0) {
      run.ends.add(this.#end);
      this.#writer.nextGroup(group);
    }
    this.#writer.write(new TextEncoder().encode(`${run.id} ${group} ${object}`));
    this.#next = index + 1;
    this.#end = `${group}/${object + 1}`;
    const now = run.sentAt = this.clock.now();
    run.startedAt = Math.min(run.startedAt, now);
    this.beganAt = Math.min(this.beganAt, now);
    this.sendingSince = Math.min(this.sendingSince, now);
  }

  get ready() {
    return !!this.#writer && !this.gone;
  }

  /** Ends its session, loses its network, or ends the track first. */
  stop(how) {
    if (how === "close") this.link.client.close(0, "");
    else if (how === "vanish") this.link.sever();
    else {
      this.run.ended = true;
      this.run.sentAt = this.clock.now();
      this.run.ends.add(this.#end ?? `${this.run.firstGroup}/0`);
      this.#writer.end().catch(() => {}).then(() => this.#client.close());
    }
    this.gone = true;
    this.sendingSince = Infinity;
  }

  async #open(onDemand) {
    const client = this.#client = await openClient(this.link.client, {
      clock: this.clock,
      url: new URL("moqt://relay/"),
    });
    const writer = await client.publish("live", "video", { firstGroup: this.run.firstGroup, onDemand });
    if (onDemand) await client.announce("live");
    this.#writer = writer;
  }
}
