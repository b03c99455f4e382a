/** The viewers of the model, and what must hold of all that they get. */

import assert from "node:assert/strict";
import { compare, DoneCode, Status } from "../../../lib/wire/mod.ts";
import { JOIN, streamOf } from "../../hub/fetch/support.ts";

/** A viewer that subscribes again whenever its subscription ends, as a player does. */
export class Viewer {
  subscriptions = [];
  /** When it last got an Object or PUBLISH_DONE, and when it last got an Object. */
  heardAt;
  fedAt;
  #seen = 0;

  constructor(readonly relay, readonly params) {
    this.peer = relay.peer();
    this.heardAt = this.fedAt = relay.mesh.clock.now();
    this.#subscribe();
  }

  step(now) {
    const current = this.subscriptions.at(-1);
    const seen = this.peer.streams.reduce(
      (sum, { objects, items }) => sum + objects.length + items.length,
      0,
    );
    if (seen > this.#seen) this.heardAt = this.fedAt = now;
    this.#seen = seen;
    if (current.last("PUBLISH_DONE")) this.heardAt = now;
    if (current.last("PUBLISH_DONE") || current.refusal !== undefined) this.#subscribe();
  }

  #subscribe() {
    this.subscriptions.push(this.peer.subscribe("live/video", this.params));
  }
}

export const VIEWER_PARAMS = [{}, JOIN, { ...JOIN, rendezvousTimeout: 60_000 }, { filter: { kind: "next" } }];

/** All that a request has brought, with the run that made each Object. */
function receivedBy(exchange, runs) {
  const streams = exchange.kinds[0] === "SUBSCRIBE_OK" ? exchange.streams : [];
  const live = streams.flatMap(({ header, objects }) =>
    objects.map(({ id, body }) => ({ group: header.group, object: id, body }))
  );
  return [...streamOf(exchange)?.items ?? [], ...live].map((item) => {
    if (item.body?.status !== Status.NORMAL) return item;
    const [id, group, object] = new TextDecoder().decode(item.body.payload).split(" ").map(Number);
    assert.deepEqual(
      [item.group, item.object],
      [group, object],
      "an Object is at another Location than it was sent",
    );
    return { ...item, run: runs[id] };
  });
}

/** What a request has brought, as a line for a trace: each stretch of one run's Objects, and the range markers. */
export function summary(exchange, runs) {
  const label = (item) => item && (item.run ? `run ${item.run.id}` : item.cause);
  const items = receivedBy(exchange, runs).filter(label);
  return items.flatMap((item, index) => {
    const place = `${item.group}/${item.object}`;
    if (label(items[index - 1]) !== label(item)) return `| ${label(item)}: ${place}`;
    return label(items[index + 1]) === label(item) ? [] : `to ${place}`;
  }).join(" ");
}

/**
 * Runs that overlap in time are merged. But a run that begins when all others have stopped, and not above them, is a
 * new incarnation: no request may bring an Object of it that is not above all that it has brought of the earlier ones.
 */
function assertOneIncarnation(objects, runs) {
  const byRun = [...Map.groupBy(objects, ({ run }) => run)].map(([run, own]) => ({
    run,
    own: own.toSorted(compare),
  }));
  for (const { run: earlier, own: old } of byRun) {
    for (const { run: later, own: [first] } of byRun) {
      if (
        earlier.startedAt >= later.startedAt || later.crowded ||
        runs.some((run) => run.startedAt < later.startedAt && run.sentAt >= later.startedAt)
      ) continue;
      assert.ok(
        compare(first, old.at(-1)) > 0,
        `run ${later.id} at ${first.group}/${first.object} came as one with run ${earlier.id}`,
      );
    }
  }
  const places = objects.map(({ group, object, run }) => [`${group}/${object}`, run.id]);
  const last = new Map(places);
  assert.ok(places.every(([place, id]) => last.get(place) === id), "one Location came with two payloads");
}

/** Throws unless the request has brought one incarnation, and nothing that passes a loss off as the whole. */
export function checkRequest(exchange, runs) {
  const items = receivedBy(exchange, runs);
  const objects = items.filter(({ run }) => run);
  assertOneIncarnation(objects, runs);
  // A hole in the IDs shows by itself, so a loss is hidden only by an end that comes too soon.
  for (const { group, object } of items.filter(({ body }) => body?.status === Status.END_OF_GROUP)) {
    assert.ok(
      runs.some((run) => run.ends.has(`${group}/${object}`)),
      `End of Group at ${group}/${object} is nobody's`,
    );
  }
  const { code, reason } = exchange.last("PUBLISH_DONE") ?? {};
  const ended = items.some(({ body }) => body?.status === Status.END_OF_TRACK) ||
    (code === DoneCode.TRACK_ENDED && !reason);
  assert.ok(
    !ended || runs.some((run) => run.ended),
    "the track was said to have ended, but no publisher ended it",
  );
  // On a fetch stream an unmarked hole says that the Objects do not exist.
  const fetched = items.slice(0, streamOf(exchange)?.items.length ?? 0);
  for (const [index, item] of fetched.entries()) {
    const next = fetched[index + 1];
    if (!item.run || next?.run !== item.run || next.group !== item.group) continue;
    assert.equal(next.object, item.object + 1, `a FETCH left out what follows ${item.group}/${item.object}`);
  }
  return objects.length;
}
