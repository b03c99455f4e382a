import { canSharePorts } from "../../../lib/transport/shared_port.ts";
import { connect } from "../../../lib/mod.ts";
import { localRelay } from "../../support/relay.ts";

/** A test that needs threads to share a port. */
export const threadTest = (name, fn) => Deno.test({ name, fn, ignore: !canSharePorts() });

/** A relay on two threads. */
export const twoThreads = (options = {}) => localRelay({ workers: 2, ...options });

/** Waits in real time until the condition holds, and gives its value. */
export async function until(condition) {
  for (const deadline = Date.now() + 20_000; Date.now() < deadline;) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  throw new Error(`never came true: ${condition}`);
}

/** A client that the kernel has given to this thread, with its `session` handle. It dials until it gets there. */
export async function clientOn(relay, thread, { url = relay.quic, ...options } = {}) {
  for (let attempt = 0; attempt < 64; attempt++) {
    const label = crypto.randomUUID();
    const client = await connect(`${url}?label=${label}`, { fingerprint: relay.fingerprint, ...options });
    const session = await until(() => relay.sessions().find((each) => each.view().label === label));
    if (session.view().thread === thread) return Object.assign(client, { session });
    await Promise.all([client.close(), session.closed]);
  }
  throw new Error(`no client reached thread ${thread}`);
}
