import assert from "node:assert/strict";
import { WANTED_RECEIVE_BUFFER } from "../../lib/transport/mod.ts";
import { FLAGS, serve, sourceWith } from "../support/cli.ts";
import { scrape } from "../support/metrics.ts";
import { testWith } from "../support/programs.ts";

const onLinux = Deno.build.os === "linux";

/** The receive buffers of the UDP sockets on a relay's port, as the kernel reports them. */
async function buffersOf(relay) {
  const args = ["-Huanm", `sport = :${new URL(relay.moqt).port}`];
  const { stdout } = await new Deno.Command("ss", { args }).output();
  return [...new TextDecoder().decode(stdout).matchAll(/\brb(\d+)/g)].map(([, size]) => Number(size));
}

if (onLinux) {
  testWith(["ss"], "the UDP receive buffer is raised, or else a warning names the sysctl", async () => {
    await using relay = await serve();
    const buffers = await buffersOf(relay);
    assert.notEqual(buffers.length, 0);
    assert.equal((await scrape(relay.http)).sluice_udp_drops_total, 0);
    const { stderr } = await relay.kill("SIGINT");
    assert.equal(
      /sysctl -w net.core.rmem_max=4194304/.test(stderr),
      Math.min(...buffers) < WANTED_RECEIVE_BUFFER,
    );
  });

  Deno.test("without FFI the relay runs, warns, and reports no UDP drops", async () => {
    await using relay = await serve(["--workers", "1", "--engine", "deno"], {
      program: sourceWith(FLAGS.filter((flag) => flag !== "--allow-ffi")),
    });
    await relay.stderr.until(/--allow-ffi.*net.core.rmem_default=4194304/);
    assert.equal((await scrape(relay.http)).sluice_udp_drops_total, undefined);
  });

  Deno.test("packets that find the buffer full are counted", async () => {
    await using relay = await serve(["--listen", "127.0.0.1:0"]);
    const socket = Deno.listenDatagram({ hostname: "127.0.0.1", port: 0, transport: "udp" });
    using _ = { [Symbol.dispose]: () => socket.close() };
    const address = { hostname: "127.0.0.1", port: Number(new URL(relay.moqt).port), transport: "udp" };
    relay.kill("SIGSTOP");
    for (let count = 0; count < 300; count++) await socket.send(new Uint8Array(60_000), address);
    relay.kill("SIGCONT");
    const drops = (await scrape(relay.http)).sluice_udp_drops_total;
    assert.ok(drops > 0 && drops < 300, String(drops));
  });
}
