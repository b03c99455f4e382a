/** The Python package aiomoqt as a client of Sluice. Our side speaks the newest draft, so the relay translates. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { connect } from "../../lib/client/mod.ts";
import { DoneCode } from "../../lib/wire/mod.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { findProgram } from "../../tests/support/programs.ts";
import { sampleObjects } from "../../tests/interop/pages.ts";
import { combinations, LIFETIME, outputOf, start } from "./support.ts";

const SCRIPT = fileURLToPath(new URL("aiomoqt_peer.py", import.meta.url));
const NAMESPACE = "interop/python";
const TRACK = "lines";

const hex = (text) => Buffer.from(text).toString("hex");

/** The input of the script as a publisher. An empty line ends its track. */
const inputOf = (objects) => objects.map((object) => `${object.join(" ")}\n`).join("");

async function announcesToSub(relay, startPeer) {
  await using sub = new Sluice(["sub", relay.moqt, NAMESPACE, "--track", TRACK], LIFETIME);
  await sub.stderr.until(/waiting/);
  await using peer = startPeer("announce");
  await peer.stdout.until(/producing/);
  await peer.write(inputOf([[0, 0, hex("one")], [0, 1, hex("two")], [1, 0, hex("three")]]));
  await sub.stdout.until(/three\n/);
  await peer.write("\n");
  const { code, stdout, stderr } = await sub.exited;
  assert.deepEqual([code, stdout], [0, "one\ntwo\nthree\n"], stderr);
}

async function publishesToClient(relay, startPeer) {
  const objects = sampleObjects(3, 5).map(([group, ...rest]) => [2n ** 60n + BigInt(group), ...rest]);
  await using peer = startPeer("publish");
  await peer.stdout.until(/ready/);
  const client = await connect(relay.moqt, { fingerprint: relay.fingerprint });
  try {
    const reader = await client.subscribe(NAMESPACE, TRACK, { wait: 5000 });
    const received = [];
    const reading = (async () => {
      for await (const { group, object, payload } of reader) received.push([group, object, hex(payload)]);
    })();
    await peer.write(`${inputOf(objects)}\n`);
    await reading;
    assert.deepEqual(received.toSorted((a, b) => Number(a[0] - b[0]) || a[1] - b[1]), objects);
    assert.equal((await reader.ended).code, DoneCode.TRACK_ENDED);
  } finally {
    await client.close();
  }
}

async function subscribesToPub(relay, startPeer) {
  const lines = ["one", "two", "x".repeat(70_000)];
  await using pub = new Sluice(["pub", relay.moqt, NAMESPACE, "--track", TRACK], LIFETIME);
  const client = await connect(relay.moqt, { fingerprint: relay.fingerprint });
  await client.subscribe(NAMESPACE, TRACK, { wait: 5000 }).finally(() => client.close());
  await using peer = startPeer("subscribe");
  await peer.stdout.until(/ready/);
  await pub.write(lines.join("\n") + "\n");
  assert.equal((await pub.finish()).code, 0);
  const [, code] = await peer.stdout.until(/done (\w+)\n/);
  assert.deepEqual(
    [...peer.stdout.text.matchAll(/^\d+ \d+ (\w+)$/gm)].map((match) => match[1]),
    lines.map(hex),
  );
  assert.equal(code, String(DoneCode.TRACK_ENDED));
}

const CASES = {
  "it announces, and sub prints its lines": announcesToSub,
  "it sends PUBLISH, and our client gets three Groups with IDs above 2^53": publishesToClient,
  "it subscribes, and gets the lines of pub": subscribesToPub,
};

/** The peer's name and its cases, or how to install it. */
export async function aiomoqt() {
  const python = findProgram("python3");
  const version = python && await outputOf(python, [SCRIPT, "version"]);
  if (!version) {
    return {
      peer: "aiomoqt",
      missing:
        'run "pip install aiomoqt" with Python 3.12 or later, as python3 on PATH or in SLUICE_TEST_PYTHON3',
    };
  }
  const drafts = (await outputOf(python, [SCRIPT, "drafts"])).split(" ").map(Number);
  const cases = combinations(drafts).flatMap(({ draft, scheme }) =>
    Object.entries(CASES).map(([name, body]) => ({
      draft,
      scheme,
      name,
      async run() {
        await using relay = await serve(["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"], LIFETIME);
        const args = [relay[scheme], String(draft), NAMESPACE, TRACK];
        await body(relay, (role) => start(python, [SCRIPT, role, ...args]));
      },
    }))
  );
  return { peer: `aiomoqt ${version}`, cases };
}
