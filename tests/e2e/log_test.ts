import assert from "node:assert/strict";
import { dial } from "../../lib/transport/mod.ts";
import { FLAGS, serve, Sluice, sourceWith } from "../support/cli.ts";
import { testWith } from "../support/programs.ts";
import { Scripted } from "../support/scripted.ts";

const FORGERY = '"}\n{"level":"error","session":9}\r\x1b[2J\u009b\u2028\u202e{session} %s';

/** The log of one session that puts the forgery wherever it can, and a token too. */
async function logOfForger(flags) {
  await using relay = await serve(["--log-level", "debug", ...flags]);
  const { fingerprint } = relay;
  const connection = await dial(new URL(relay.moqt), { protocols: ["moqt-22"], fingerprint });
  const implementation = `${FORGERY.repeat(80)}beyond the cut`;
  const peer = new Scripted(connection, { path: "/?jwt=secret", implementation });
  peer.subscribe(`live/${FORGERY}`);
  await relay.stderr.until(/sent REQUEST_ERROR/);
  connection.close(3, FORGERY);
  await relay.stderr.until(/ended: .*\n/);
  const lines = relay.stderr.text.trimEnd().split("\n").filter((line) => /session/i.test(line));
  for (const line of lines) assert.doesNotMatch(line, /[\p{Cc}\u2028\u202e]|secret|beyond the cut/u);
  return lines;
}

const STORY = [
  "received SETUP",
  "Session 1 opened",
  "received SUBSCRIBE",
  "sent REQUEST_ERROR",
  "Session 1 ended",
];

Deno.test("off a terminal the log is JSON lines that carry the session's ID, whatever a peer says", async () => {
  const records = (await logOfForger([])).map((line) => JSON.parse(line));
  assert.deepEqual(
    records.map(({ session, level, message }) => [session, level, message.split(/:| \{/)[0]]),
    STORY.map((message) => [1, message.startsWith("Session") ? "info" : "debug", message]),
  );
  for (const { time } of records) assert.equal(new Date(time).toISOString(), time);
});

Deno.test("as text, each record is one line that names its session, whatever a peer says", async () => {
  const lines = await logOfForger(["--log-format", "text"]);
  assert.deepEqual(
    lines.map((line) => /^\S+Z (?:DEBUG session 1|INFO relay): ([\w ]+\w)/.exec(line)?.[1]),
    STORY,
  );
});

testWith(["script"], "on a terminal the log is text", async () => {
  const words = [...sourceWith(FLAGS), "--listen", "localhost:0", "--http", "localhost:0"];
  const program = ["script", "-qec", `exec ${words.map((word) => `'${word}'`).join(" ")}`, "/dev/null"];
  await using terminal = new Sluice([], { program, env: { SLUICE_STRAY: "1" } });
  await terminal.stdout.until(/Fingerprint/);
  await terminal.write("\x03");
  assert.match((await terminal.exited).stdout, /^\S+Z WARNING relay: SLUICE_STRAY is not a setting/m);
});
