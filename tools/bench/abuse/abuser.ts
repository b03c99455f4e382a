/**
 * Makes one input, in a process of its own so that its work delays neither the steady viewer nor the probe. The
 * arguments are the input's name and size. It prints "ready", reads the relays' addresses from its standard input,
 * and prints an {@linkcode Outcome}. Both are JSON.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../../lib/mod.ts";
import { dial } from "../../../lib/transport/dial.ts";
import { messageOf } from "../../../lib/transport/log.ts";
import { Scripted } from "../../../tests/support/scripted.ts";
import type { Figure } from "../benchmark.ts";
import { mainThreadMs } from "../usage.ts";
import type { Scene } from "./input.ts";
import { INPUTS } from "./inputs.ts";

/** What came of an input. */
export interface Outcome {
  readonly figures: Figure[];
  /** Why the input could not be made in full. */
  readonly failure?: string;
  /** The CPU time of the client's main thread, in milliseconds. */
  readonly clientCpu: number;
}

const [name, size] = Deno.args;
console.log("ready");
const { relay, origin } = await new Response(Deno.stdin.readable).json();
const stack = new AsyncDisposableStack();
const scene: Scene = {
  relay,
  origin,
  stack,
  async peer({ moqt, fingerprint } = relay) {
    const connection = await dial(new URL(moqt), { protocols: ["moqt-22"], fingerprint });
    return stack.adopt(new Scripted(connection), (peer) => peer.close());
  },
  client: async () =>
    stack.adopt(await connect(relay.moqt, { fingerprint: relay.fingerprint }), (client) => client.close()),
};

const before = mainThreadMs(Deno.pid);
const result = await INPUTS[name!]!.run(scene, Number(size)).then(
  (figures) => ({ figures }),
  (error) => ({ figures: [], failure: messageOf(error) }),
);
const outcome: Outcome = { ...result, clientCpu: mainThreadMs(Deno.pid) - before };
await stack.disposeAsync();
// The closes must leave, so that the relay's teardown is part of the run.
await sleep(200);
console.log(JSON.stringify(outcome));
Deno.exit();
