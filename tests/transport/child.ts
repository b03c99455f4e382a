/** The parts of the transport's tests that need a process of their own. */

import { dial, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { captureLog, certificate, pair, PROTOCOLS, readText, sleep, utf8 } from "./loopback.ts";

const [role, url, fingerprint] = Deno.args;
const connect = () => dial(new URL(url), { protocols: PROTOCOLS, fingerprint });

async function collect() {
  for (let i = 0; i < 3; i++) {
    gc();
    await sleep(20);
  }
}

const roles = {
  /** Leaves a stream of each kind open until it is killed. */
  async victim() {
    const connection = await connect();
    await (await connection.openUni(0)).write(utf8("u"));
    await (await connection.openBidi(0)).send.write(utf8("b"));
  },

  /** Closes with every timer running, and has to run out of things to do. */
  async leaver() {
    const connection = await connect();
    (await connection.openUni(0)).onStop(() => {});
    await (await connection.acceptUni()).read();
    connection.receipt?.();
    connection.close(9, "done");
  },

  /** Exits the moment that `closed` settles. */
  async quitter() {
    const connection = await connect();
    await (await connection.acceptUni()).read();
    connection.close(9, "done");
    await connection.closed;
    Deno.exit();
  },

  async collector() {
    for (const scheme of ["moqt", "https"]) {
      await using link = await pair(scheme);
      await (await link.client.openBidi(0)).send.write(utf8("x"));
      const { send, receive } = await link.server.acceptBidi();
      const events = [];
      send.onStop(() => events.push("stopped"));
      readText(receive).then(() => events.push("finished"), () => {});

      link.listener.setCertificate(await selfSignedCertificate());
      link.listener.setCertificate(certificate);
      await collect();
      await link.dial(scheme);
      send.check();
      await sleep(50);
      console.log(scheme, events.join() || "open");
    }
  },

  async withoutInternals() {
    Object.defineProperty(globalThis, "Deno", { value: { ...Deno, internal: undefined } });
    using log = captureLog();
    await using link = await pair("https");
    (await link.server.openUni(0)).onStop(() => {});
    const answers = [await link.server.receipt(), await link.client.receipt()];
    while (log.records.length === 0) await sleep(20);
    console.log(JSON.stringify({ answers, log: log.records.map(({ level }) => level) }));
  },
};

await roles[role]();
