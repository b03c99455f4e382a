/** Runs in Chromium: publishes and subscribes with @moq/net. */

import * as Moq from "@moq/net";

/** Resolves at the next SUBSCRIBE_OK of any session, of which the package tells only in its log. */
function nextAcceptance() {
  return new Promise((resolve) => {
    console.debug = (line) => String(line).startsWith("subscribe ok") && resolve();
  });
}

export class MoqNet {
  /** What the subscription has received, as `[group, object, hex]`. */
  received = [];
  #connection;
  #track;
  #group;
  #reading;

  /** Offers one draft, or all that the package knows. Returns the one agreed. */
  async connect({ http }, draft) {
    this.#connection = await Moq.Connection.connect(new URL(http), {
      websocket: { enabled: false },
      webtransport: draft ? { protocols: [`moqt-${draft}`] } : {},
    });
    return Number(this.#connection.version.replace("moq-transport-", ""));
  }

  /** Announces the namespace, and serves the track to whoever subscribes. */
  offer(namespace, name) {
    const broadcast = new Moq.Broadcast.Producer();
    this.#track = broadcast.createTrack(name);
    this.#connection.publish(Moq.Path.from(namespace), broadcast);
  }

  /** The package numbers Groups and Objects itself, from 0. The last Group stays open. */
  write(objects) {
    for (const [, object, hex] of objects) {
      if (object === 0) {
        this.#group?.close();
        this.#group = this.#track.appendGroup();
      }
      this.#group.writeFrame({ payload: Uint8Array.fromHex(hex), timestamp: Moq.Time.Timestamp.now() });
    }
  }

  end() {
    this.#group?.close();
    this.#track.close();
  }

  /** Waits for the namespace to be announced, subscribes, and waits for that to be accepted. */
  async subscribe(namespace, name) {
    const announcements = this.#connection.announced();
    while ((await announcements.next()).path !== namespace);
    const accepted = nextAcceptance();
    const subscription = this.#connection.consume(Moq.Path.from(namespace)).subscribe(name);
    this.#reading = this.#readTrack(subscription);
    await Promise.race([accepted, this.#reading]);
  }

  /** Everything that came, once the track has ended cleanly. */
  async untilEnd() {
    await this.#reading;
    return this.received.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  }

  async #readTrack(subscription) {
    const groups = [];
    for (let group; (group = await subscription.recvGroup());) groups.push(this.#readGroup(group));
    await Promise.all(groups);
  }

  async #readGroup(group) {
    for (let frame, object = 0; (frame = await group.readFrame()); object++) {
      this.received.push([group.sequence, object, frame.payload.toHex()]);
    }
  }
}
