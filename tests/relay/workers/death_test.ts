import assert from "node:assert/strict";
import { connect } from "../../../lib/mod.ts";
import { FLAGS, serve, sourceWith } from "../../support/cli.ts";
import { threadTest } from "./support.ts";

/** A program whose Workers each run `code` once the process has had SIGUSR2. */
function programWhoseWorkers(code) {
  const worker = (url) => `
    import "\${${url}}";
    new BroadcastChannel("fault").onmessage = () => { ${code} };`;
  const preload = `
    globalThis.Worker = class extends Worker {
      constructor(url, options) {
        super(URL.createObjectURL(new Blob([\`${worker("url")}\`], { type: "text/javascript" })), options);
      }
    };
    Deno.addSignalListener("SIGUSR2", () => new BroadcastChannel("fault").postMessage(0));`;
  return sourceWith([...FLAGS, "--preload", `data:text/javascript;base64,${btoa(preload)}`]);
}

const DEATHS = {
  throws: ['throw new Error("a bug")', /thread 1 has died: .*a bug/],
  ends: ["self.close()", /thread 1 has died: it has ended/],
};

for (const [name, [code, message]] of Object.entries(DEATHS)) {
  threadTest(`when a thread ${name}, the relay closes its sessions and exits with an error`, async () => {
    await using relay = await serve(["--workers", "2"], { program: programWhoseWorkers(code) });
    const url = relay.http.replace("http", "ws");
    const clients = await Promise.all(Array.from({ length: 8 }, () => connect(url)));
    // The log of a Worker's sessions is the relay's.
    await relay.stderr.until(/(Session \d+ opened[^]*){8}/);
    Deno.kill(relay.pid, "SIGUSR2");
    const { code: status, stderr } = await relay.exited;
    assert.equal(status, 1);
    assert.match(stderr, message);
    await Promise.all(clients.map(({ closed }) => closed));
  });
}

threadTest("a reader of the events does not make the first thread wait for one that is stuck", async () => {
  const stick = 'console.error("stuck"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)';
  await using relay = await serve(["--workers", "2"], { program: programWhoseWorkers(stick) });
  Deno.kill(relay.pid, "SIGUSR2");
  await relay.stderr.until(/stuck/);
  // Only the connections that the kernel gives to the first thread are answered.
  const rest = new AbortController();
  // A call to the stuck thread would hold the first for 10 s.
  const signal = AbortSignal.any([rest.signal, AbortSignal.timeout(10_000)]);
  const first = await Promise.any(Array.from({ length: 24 }, async () => {
    const { body } = await fetch(`${relay.http}/api/events`, { signal });
    return (await body.getReader().read()).value;
  }));
  rest.abort();
  Deno.kill(relay.pid, "SIGKILL");
  assert.equal(new TextDecoder().decode(first), ": open\n\n");
});
