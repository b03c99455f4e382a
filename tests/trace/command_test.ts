import assert from "node:assert/strict";
import { connect, startRelay } from "../../lib/mod.ts";
import { FLAGS, serve, Sluice, sluice, sourceWith } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { localRelay } from "../support/relay.ts";
import { sampleTrace } from "./sample.ts";
import { recordsOf, summaryOf, tracesIn } from "./support.ts";

Deno.test("a relay that is stopped leaves a whole trace, whose totals are in its log and in `sluice trace`", async () => {
  using folder = folderWith();
  const flags = [
    "--trace-dir",
    folder.path,
    "--profile",
    "3g",
    "--log-format",
    "json",
    "--drain-timeout",
    "100ms",
  ];
  await using relay = await serve(flags);
  const client = await connect(`${relay.moqt}/live`);
  const writer = await client.publish("show", "chat");
  const objects = await client.subscribe("show", "chat", { wait: 10_000 });
  await writer.ready();
  writer.write(new Uint8Array(100));
  await objects[Symbol.asyncIterator]().next();
  const { stderr } = await relay.kill("SIGTERM");
  await client.close();
  const line = JSON.parse(stderr.split("\n").find((line) => line.includes("Session 1 ended")));
  assert.match(line.message, /received 1 Objects \(\d+ bytes\), sent 1 \(\d+ bytes\), dropped 0/);

  const { code, stdout } = await sluice([
    "trace",
    folder.at(line.trace),
    "--json",
    "--html",
    folder.at("a.html"),
  ]);
  const { complete, totals, tracks } = JSON.parse(stdout);
  assert.deepEqual([code, complete, totals.sent], [0, true, { objects: 1, bytes: line.sentBytes }]);
  assert.deepEqual([tracks[0].name, tracks[0].held.causes], ["chat", { delay: 1 }]);
  assert.match(Deno.readTextFileSync(folder.at("a.html")), /Track show chat/);
});

Deno.test("a link to an upstream relay has a trace of its own", async () => {
  using folder = folderWith();
  await using origin = await localRelay();
  await using edge = await localRelay({ upstream: `moqt://localhost:${origin.port}`, traceDir: folder.path });
  const [publisher, viewer] = [await origin.connect(), await edge.connect()];
  const writer = await publisher.publish("show", "chat");
  const objects = await viewer.subscribe("show", "chat", { wait: 10_000 });
  await writer.ready();
  writer.write(new Uint8Array(100));
  await objects[Symbol.asyncIterator]().next();
  await edge.close();
  const [, link] = tracesIn(folder.path);
  assert.equal(recordsOf(link)[0].trace.vantage_point.type, "client");
  const { complete, tracks } = await summaryOf(link);
  assert.deepEqual([complete, tracks[0].name, tracks[0].received.objects], [true, "chat", 1]);
});

Deno.test("a folder that cannot be written stops the relay at the start", async () => {
  using folder = folderWith({ file: "" });
  await assert.rejects(startRelay({ listen: false, http: false, traceDir: folder.at("file") }), {
    name: "OptionError",
    message: /^traceDir: cannot write traces in .*file: it is not a folder$/,
  });
  const program = sourceWith(FLAGS.filter((flag) => flag !== "--allow-write"));
  const ports = ["--listen", "localhost:0", "--http", "localhost:0"];
  await using relay = new Sluice([...ports, "--trace-dir", folder.path], { program });
  const { code, stderr } = await relay.finish();
  assert.equal(code, 2);
  assert.match(stderr, /^sluice: --trace-dir: .*--allow-write/);
});

Deno.test("`sluice trace` names what is wrong with its files, and writes over no trace", async () => {
  using folder = folderWith({ "a.sqlog": sampleTrace(), "notes.txt": "hello" });
  const cases = [
    [[folder.at("notes.txt")], /notes.txt is not a trace of Sluice's/],
    [[folder.at("page.html"), "--html", folder.at("a.sqlog")], /a.sqlog is a trace/],
  ];
  await Promise.all(cases.map(async ([args, message]) => {
    const { code, stderr } = await sluice(["trace", ...args]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }));
  assert.equal(Deno.readTextFileSync(folder.at("a.sqlog")), sampleTrace());
});
