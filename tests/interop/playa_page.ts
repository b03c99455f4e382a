/** Runs in Chromium: publishes, subscribes and fetches with Playa. */

import { MoqtConnection } from "@moqt/webtransport/browser";

const TRACK_ENDED = 2n;
const FORWARD = 0x10n;
const LARGEST_OBJECT = 0x9n;

const bytes = (text) => new TextEncoder().encode(text);
const fields = (namespace) => namespace.split("/").map(bytes);
const entry = ({ groupId, objectId, payload }) => [Number(groupId), Number(objectId), payload.toHex()];
const precedes = ([group, object], end) => group < end.group || group == end.group && object < end.object;

export class Playa {
  /** What the subscription has received, as `[group, object, hex]`. */
  received = [];
  #datagrams = 0;
  #connection = new MoqtConnection(18);
  #messages = [];
  /** Incoming streams by ID. */
  #streams = new Map();
  #failure;
  #subscription;
  #publication;
  #alias = 0n;
  #announcement;
  #subgroup;
  #written = [];

  async connect({ https, fingerprint }) {
    const connection = this.#connection;
    connection.onError = (error) => this.#failure ??= error;
    connection.onClose = (code, reason) => this.#failure ??= new Error(`closed with ${code}: ${reason}`);
    connection.onMessage = (message) => this.#messages.push(message);
    connection.onDataStream = (id, { type, header }) => this.#streams.set(id, { type, header, items: [] });
    connection.onStreamClosed = (id, code) =>
      Object.assign(this.#streams.get(id) ?? {}, { over: true, code });
    connection.onObject = (id, object) => {
      const { type, items } = this.#streams.get(id);
      if (object.kind === "data") (type === "fetch" ? items : this.received).push(entry(object));
      else {items.push([
          Number(object.groupId),
          Number(object.objectId),
          object.status ? "absent" : "unknown",
        ]);}
    };
    connection.onDatagram = (datagram) => {
      if (datagram.status) return;
      this.#datagrams++;
      this.received.push(entry(datagram));
    };
    connection.onFetch = (id, { fetch }) => this.#serveFetch(id, fetch).catch(connection.onError);

    const transport = new WebTransport(https, {
      protocols: ["moqt-18"],
      serverCertificateHashes: [{ algorithm: "sha-256", value: Uint8Array.fromHex(fingerprint) }],
    });
    await transport.ready;
    await connection.connect(transport);
    return Number(transport.protocol.replace("moqt-", ""));
  }

  /** Announces the namespace, and serves the track to whoever subscribes. */
  async offer(namespace, _name) {
    this.#connection.onSubscribe = (id) => {
      this.#publication = id;
      const parameters = new Map(this.#written.length > 0 ? [[LARGEST_OBJECT, [this.#largest()]]] : []);
      this.#connection.acceptSubscribe(id, ++this.#alias, { parameters }).catch(this.#connection.onError);
    };
    this.#connection.onSubscribeClosed = () => this.#publication = this.#subgroup = undefined;
    await this.announce(namespace);
  }

  async announce(namespace) {
    this.#announcement = await this.#connection.publishNamespace(fields(namespace));
    await this.#answer(this.#announcement);
  }

  async withdraw() {
    await this.#connection.publishNamespaceDone(this.#announcement);
  }

  /** Resolves once the relay has cancelled its subscription to the offered track. */
  async untilUnwanted() {
    await this.#until(() => this.#publication === undefined);
  }

  /** Sends PUBLISH. */
  async publish(namespace, name) {
    const parameters = new Map([[FORWARD, [1n]]]);
    this.#publication = await this.#connection.publish(fields(namespace), bytes(name), ++this.#alias, {
      parameters,
    });
    await this.#answer(this.#publication);
  }

  /** Takes Objects that only a FETCH can get. */
  keep(objects) {
    this.#written.push(...objects);
  }

  /** Sends each Group on a stream, and leaves the last open. */
  async write(objects) {
    this.keep(objects);
    for (const [group, object, hex] of objects) {
      if (object === 0) await this.#closeSubgroup();
      this.#subgroup ??= await this.#connection.openSubgroup(this.#alias, BigInt(group), 0n, {
        endOfGroup: true,
      });
      await this.#connection.sendObject(this.#subgroup, BigInt(object), Uint8Array.fromHex(hex));
    }
  }

  async writeDatagrams(objects) {
    for (const [group, object, hex] of objects) {
      await this.#connection.sendDatagram(
        this.#alias,
        BigInt(group),
        BigInt(object),
        Uint8Array.fromHex(hex),
      );
    }
  }

  async end() {
    await this.#closeSubgroup();
    await this.#connection.publishDone(this.#publication, TRACK_ENDED, "");
  }

  /** Subscribes from the next Object on. */
  async subscribe(namespace, name) {
    await this.#answer(await this.#subscribe(namespace, name));
  }

  async unsubscribe() {
    await this.#connection.unsubscribe(this.#subscription);
  }

  /** Subscribes, and sends a Joining FETCH without waiting for the answer. Returns what `fetch` does. */
  async join(namespace, name, joiningFetchType, start) {
    const joiningRequestId = await this.#subscribe(namespace, name);
    const options = { joiningFetchType, joiningRequestId, joiningStart: BigInt(start) };
    return await this.#response(await this.#connection.joiningFetch(options));
  }

  /** Sends SUBSCRIBE_TRACKS, and accepts the PUBLISH that it brings. */
  async subscribeTracks(prefix) {
    const accepted = new Promise((resolve) => {
      this.#connection.onPublish = (publish) => {
        this.#subscription = publish.requestId;
        publish.onObject = (object) => object.kind === "data" && this.received.push(entry(object));
        resolve(this.#connection.acceptSubscribe(publish.requestId, publish.trackAlias));
      };
    });
    await this.#connection.subscribeTracks(fields(prefix));
    await accepted;
  }

  /** Fetches up to, but without, `end`. An Object ID of 0 there takes in the whole Group. */
  async fetch(namespace, name, { start, end, groupOrder }) {
    const [startGroup, startObject, endGroup, endObject] = [...start, ...end].map(BigInt);
    const options = { startGroup, startObject, endGroup, endObject, groupOrder };
    return await this.#response(await this.#connection.fetch(fields(namespace), bytes(name), options));
  }

  /** Everything that came, once the track has ended and so has every stream that PUBLISH_DONE counts. */
  async untilEnd() {
    const done = await this.#until(() =>
      this.#messages.find(({ type, requestId }) =>
        type === "PUBLISH_DONE" && requestId === this.#subscription
      )
    );
    if (done.statusCode !== TRACK_ENDED) {
      throw new Error(`ended with ${done.statusCode}: ${done.errorReason}`);
    }
    await this.#until(() =>
      [...this.#streams.values()].filter(({ type, over }) => type === "subgroup" && over).length ==
        done.streamCount
    );
    return this.received.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  }

  /** How many Objects came as datagrams. */
  datagrams() {
    return this.#datagrams;
  }

  async #subscribe(namespace, name) {
    // Unless it drains, the package discards a stream that Chromium hands over after PUBLISH_DONE.
    const options = { subscriptionFilter: { type: "LargestObject" }, terminalDelivery: "drain" };
    return this.#subscription = await this.#connection.subscribe(fields(namespace), bytes(name), options);
  }

  async #response(id) {
    const { endLocation } = await this.#answer(id);
    const { items, code } = await this.#until(() =>
      [...this.#streams.values()].find(({ header, over }) => header.requestId === id && over)
    );
    if (code !== undefined) throw new Error(`the fetch stream was reset with ${code}`);
    return { end: [Number(endLocation.group), Number(endLocation.object)], items };
  }

  async #serveFetch(id, { startLocation, endLocation }) {
    const connection = this.#connection;
    const end = endLocation.object === 0n ? { group: endLocation.group + 1n, object: 0n } : endLocation;
    const { group, object } = this.#largest();
    const reachesLargest = precedes([group, object], end);
    await connection.acceptFetch(id, {
      endLocation: reachesLargest ? { group, object: object + 1n } : endLocation,
    });
    const stream = await connection.openFetchStream(id);
    for (const item of this.#written.filter((o) => !precedes(o, startLocation) && precedes(o, end))) {
      await connection.sendFetchObject(stream, {
        groupId: BigInt(item[0]),
        subgroupId: 0n,
        objectId: BigInt(item[1]),
        publisherPriority: 128,
        payload: Uint8Array.fromHex(item[2]),
      });
    }
    await connection.closeFetchStream(stream);
  }

  #largest() {
    const [group, object] = this.#written.at(-1);
    return { group: BigInt(group), object: BigInt(object) };
  }

  async #closeSubgroup() {
    if (this.#subgroup !== undefined) await this.#connection.closeSubgroup(this.#subgroup);
    this.#subgroup = undefined;
  }

  async #answer(id) {
    const answer = await this.#until(() => this.#messages.find(({ requestId }) => requestId === id));
    if (answer.type === "REQUEST_ERROR") {
      throw new Error(`refused with ${answer.errorCode}: ${answer.errorReason}`);
    }
    return answer;
  }

  /** Polls until `find` returns something. Throws if the package reports an error or the session ends. */
  async #until(find) {
    for (;;) {
      if (this.#failure) throw this.#failure;
      const found = find();
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  }
}
