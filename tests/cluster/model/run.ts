/** One case of the model: 20 s of virtual time in which publishers and links fail at random while viewers come. */

import assert from "node:assert/strict";
import { QUIET_MS } from "../../../lib/hub/track/quiet_watch.ts";
import { Dice } from "../../fuzz/dice.ts";
import { onMesh } from "../mesh.ts";
import { Encoder, Run } from "./encoder.ts";
import { checkRequest, summary, Viewer, VIEWER_PARAMS } from "./viewer.ts";

const STEP_MS = 100;
const STEPS = 200;

/** While a publisher sends, a viewer gets data or PUBLISH_DONE within this time, as seen at the next step. */
const PATIENCE_MS = 2000 + STEP_MS;

/** A severed link is noticed after the in-memory link's idle timeout of 5 s, and is then dialled again. */
const OUTAGE_MS = 6000;

/** Each gives the relays at which publishers may be, and those at which viewers may be. */
const LAYOUTS = [
  (mesh, options) => Array(2).fill([mesh.relay("only", options)]),
  (mesh, options) => {
    const origin = mesh.relay("origin", options);
    const edges = [
      mesh.relay("middle", { upstream: "moqt://origin" }),
      mesh.relay("edge", { upstream: "moqt://middle" }),
    ];
    return [[origin], [origin, ...edges]];
  },
  (mesh, options) =>
    Array(2).fill(["a", "b", "c"].map((name) => mesh.relay(name, { clustered: true, ...options }))),
];

/** The same with relays of several threads. The model takes each thread for a place of its own. */
const THREADED_LAYOUTS = [
  (mesh, options) => Array(2).fill([...mesh.threads("only", 3, options)]),
  (mesh, options) => {
    const origin = mesh.threads("origin", 2, options);
    return [[...origin], [...origin, ...mesh.threads("edge", 2, { upstream: "moqt://origin" })]];
  },
  (mesh, options) =>
    Array(2).fill(["a", "b"].flatMap((name) => mesh.threads(name, 2, { clustered: true, ...options }))),
];

/**
 * Whether a run began before the earlier ones counted as quiet, and a further publisher began about then too. A link does
 * not say which publisher is behind it, so another node can take that one for an earlier run that goes on, and merge them.
 */
function isCrowded({ startedAt }, { runs, encoders }) {
  const isNear = (time) => Math.abs(time - startedAt) < QUIET_MS;
  return runs.some((run) => run.startedAt < startedAt && isNear(run.sentAt)) &&
    encoders.filter(({ beganAt }) => isNear(beganAt)).length > 1;
}

/** Runs one case, and gives counts of what happened in it. `trace` is told each move. */
export async function runCase(seed, index, { trace = () => {}, threads = false } = {}) {
  const dice = new Dice(seed, index);
  const counts = {
    cases: 1,
    runs: 0,
    crowded: 0,
    publishers: 0,
    requests: 0,
    objects: 0,
    takeovers: 0,
    restarts: 0,
  };
  await onMesh(dice.chance(), async (mesh) => {
    const options = { standby: dice.chance(0.3) ? [["live"]] : [], publisherGrace: dice.pick([0, 0, 3000]) };
    const [origins, relays] = (threads ? THREADED_LAYOUTS : LAYOUTS)[index % LAYOUTS.length](mesh, options);
    const [runs, encoders, viewers, fetches] = [[], [], [], []];
    const present = () => encoders.filter(({ ready }) => ready);
    let linksWorkFrom = 0;
    const nameOf = ({ name, cluster }) => threads ? `${name} ${cluster.thread.index}` : name;
    trace(`${relays.length} relays, ${JSON.stringify(options)}`);

    const connect = (run) => {
      const [relay, announces] = [dice.pick(origins), dice.chance()];
      encoders.push(new Encoder(relay, run, announces));
      return `run ${run.id} from Group ${run.firstGroup} ${announces ? "announces" : "publishes"} at ${
        nameOf(relay)
      }`;
    };
    const start = () => {
      const last = runs.at(-1) ?? new Run(-1, 100);
      const firstGroup = dice.pick([
        last.group + 1,
        last.group + 1000,
        last.group,
        last.firstGroup,
        Math.max(0, last.group - 2),
        0,
      ]);
      runs.push(new Run(runs.length, firstGroup));
      return connect(runs.at(-1));
    };
    const stop = (encoder) => {
      const how = dice.pick(["close", "vanish", "end"]);
      encoder.stop(how);
      return `a publisher of run ${encoder.run.id} stops: ${how}`;
    };
    const freezeOrThaw = (encoder) => {
      encoder.frozen = !encoder.frozen;
      return `a publisher of run ${encoder.run.id} ${encoder.frozen ? "freezes" : "thaws"}`;
    };
    const watch = () => {
      viewers.push(new Viewer(dice.pick(relays), dice.pick(VIEWER_PARAMS)));
      return `viewer ${viewers.length - 1} joins at ${nameOf(viewers.at(-1).relay)} with ${
        JSON.stringify(viewers.at(-1).params)
      }`;
    };
    const fetch = () => {
      const relay = dice.pick(relays);
      fetches.push(
        relay.peer().fetch("live/video", dice.pick([{}, { filter: { kind: "relative", groups: 3 } }])),
      );
      return `fetch ${fetches.length - 1} at ${nameOf(relay)}`;
    };
    const moves = [
      () => present().length < 3 && start(),
      (encoder) => encoder && present().length < 3 && connect(encoder.run),
      (encoder) => encoder && freezeOrThaw(encoder),
      (encoder) => encoder && stop(encoder),
      (encoder) => encoder && `${stop(encoder)}; ${start()}`,
      (encoder) => encoder && `${stop(encoder)}; ${start()}`,
      () => {
        const relay = dice.pick(relays);
        if (relay.relayLinks.length === 0 || dice.chance()) return undefined;
        relay.sever();
        linksWorkFrom = mesh.clock.now() + OUTAGE_MS;
        return `the links to ${relay.name} are cut`;
      },
      () => viewers.length < 4 && watch(),
      () => viewers.length < 4 && watch(),
      fetch,
      fetch,
    ];

    trace(start(), watch());
    for (let step = 0; step < STEPS; step++) {
      const move = dice.chance(0.1) && dice.pick(moves)(dice.pick(present()));
      if (move) trace(mesh.clock.now(), move);
      await mesh.clock.advance(STEP_MS / 2);
      for (const run of new Set(present().map(({ run }) => run))) run.made++;
      for (const encoder of encoders) encoder.step();
      await mesh.clock.advance(STEP_MS / 2);
      const now = mesh.clock.now();
      const sendingSince = Math.max(linksWorkFrom, Math.min(...encoders.map((each) => each.sendingSince)));
      for (const [number, viewer] of viewers.entries()) {
        viewer.step(now);
        const waited = (since) => now - Math.max(since, sendingSince);
        assert.ok(
          waited(viewer.heardAt) <= PATIENCE_MS,
          `viewer ${number} has heard nothing from ${viewer.heardAt} to ${now}`,
        );
        assert.ok(
          waited(viewer.fedAt) <= 2 * PATIENCE_MS,
          `viewer ${number} has subscribed in vain from ${viewer.fedAt} to ${now}`,
        );
      }
    }
    if (new Set(origins).size > 1) {
      for (const run of runs) run.crowded = isCrowded(run, { runs, encoders });
      counts.crowded = runs.filter(({ crowded }) => crowded).length;
    }
    const requests = [
      ...viewers.flatMap(({ subscriptions }, number) =>
        subscriptions.map((each, turn) => [`viewer ${number}, subscription ${turn}`, each])
      ),
      ...fetches.map((each, number) => [`fetch ${number}`, each]),
    ];
    for (const [name, request] of requests) {
      try {
        counts.objects += checkRequest(request, runs);
      } catch (error) {
        trace(request.kinds, summary(request, runs));
        throw new Error(`${name}: ${error.message}`, { cause: error });
      }
    }
    counts.runs = runs.length;
    counts.publishers = encoders.length;
    counts.requests = requests.length;
    for (const { hub: { meter } } of relays) {
      counts.takeovers += meter.takeovers;
      counts.restarts += meter.restarts;
    }
  });
  return counts;
}
