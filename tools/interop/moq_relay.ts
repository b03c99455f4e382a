/** Our commands, our library and our edge as clients of the crate moq-relay, whose codec is not ours. */

import assert from "node:assert/strict";
import { selfSignedCertificate } from "../../lib/transport/certificate.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { findProgram } from "../../tests/support/programs.ts";
import { NAMES, run } from "../browsers/client_cases.ts";
import { loadCases } from "../browsers/client_page.ts";
import { chromium } from "../browsers/launchers/mod.ts";
import { assertEnds, subFirst } from "./lines.ts";
import { combinations, LIFETIME, outputOf, start } from "./support.ts";

/** Each scheme, and what moq-relay's log calls the listener that serves it. */
const LISTENERS = { moqt: "quic", https: "quic", ws: "http", wss: "https" } as const;

/** The features that look for other machines. A build may lack them, and then refuses their flags. */
const DISCOVERY = ["--iroh-enabled", "--cluster-lan"];

/** Runs `body` with a relay whose sockets are all on loopback. It dials nothing unless it is told to. */
async function withRelay(
  { program, flags }: { program: string; flags: string[] },
  scheme: keyof typeof LISTENERS,
  body,
) {
  const { cert, key, sha256: fingerprint } = await selfSignedCertificate();
  const folder = await Deno.makeTempDir();
  try {
    await Deno.writeTextFile(`${folder}/cert.pem`, cert);
    await Deno.writeTextFile(`${folder}/key.pem`, key);
    await using relay = start(program, [
      ...["--listen", "127.0.0.1:0", "--connect-bind", "127.0.0.1:0"],
      ...["--listen-tls-cert", `${folder}/cert.pem`, "--listen-tls-key", `${folder}/key.pem`],
      ...["--web-http-listen", "127.0.0.1:0", "--web-https-listen", "127.0.0.1:0"],
      ...["--web-https-cert", `${folder}/cert.pem`, "--web-https-key", `${folder}/key.pem`],
      ...["--auth-public", "**", ...flags],
    ]);
    const listening = new RegExp(`listening.*addr=(127\\.0\\.0\\.1:\\d+) kind="${LISTENERS[scheme]}"`);
    const [, address] = await relay.stderr.until(listening);
    await body({ address, fingerprint, ca: `${folder}/cert.pem` });
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

async function lateJoin(command) {
  await using pub = command("pub");
  await pub.write("one\ntwo\n");
  await using early = command("sub");
  await early.stdout.until(/two\n/);
  await using late = command("sub");
  await late.stdout.until(/two\n/);
  await pub.write("three\n");
  await assertEnds(pub, late, "one\ntwo\nthree\n");
  await assertEnds(pub, early, "one\ntwo\nthree\n");
}

async function shortInput(command) {
  const text = Array.from({ length: 1000 }, (_, index) => `${index}\n`).join("");
  await using pub = command("pub");
  await pub.write(text);
  const finished = pub.finish();
  await pub.stderr.until(/waiting/);
  await using sub = command("sub");
  await finished;
  await assertEnds(pub, sub, text);
}

async function behindEdge(command, { origin, ca, draft }) {
  await using edge = await serve(["--upstream", origin, "--ca", ca, "--drafts", String(draft)], LIFETIME);
  const throughEdge = { origin: edge.moqt, fingerprint: edge.fingerprint };
  await using early = command("sub", throughEdge);
  await early.stderr.until(/waiting/);
  await using pub = command("pub");
  await pub.write("one\ntwo\n");
  await early.stdout.until(/two\n/);
  await using late = command("sub", throughEdge);
  await late.stdout.until(/two\n/);
  await pub.write("three\n");
  await assertEnds(pub, late, "one\ntwo\nthree\n");
  await assertEnds(pub, early, "one\ntwo\nthree\n");
}

const CASES = {
  "pub holds a short input until there is a subscriber": shortInput,
  "sub waits for pub, prints two Groups and ends with it": subFirst,
  "a second sub joins at the start of the current Group": lateJoin,
  "two subs watch through a Sluice that is its edge": behindEdge,
};

async function everyCase(runCase, place) {
  for (const name of NAMES.anyRelay) {
    const transport = await runCase(name, place).catch(({ message }) => assert.fail(`${name}: ${message}`));
    assert.equal(transport, place.url.startsWith("ws") ? "websocket" : "webtransport");
  }
}

const RUNTIMES = {
  Deno: (place) => everyCase(run, place),
  async Chromium(place) {
    await using browser = await chromium.launch();
    await everyCase(await loadCases(browser), place);
  },
};

/** The peer's name and its cases, or how to install it. */
export async function moqRelay() {
  const program = findProgram("moq-relay");
  const peer = program && await outputOf(program, ["--version"]);
  if (!peer) {
    return { peer: "moq-relay", missing: 'run "cargo install moq-relay", or set SLUICE_TEST_MOQ_RELAY' };
  }
  const help = await outputOf(program, ["--help"]);
  const drafts = new Set(help.matchAll(/moq-transport-(\d+)/g).map(([, draft]) => Number(draft)));
  const flags = DISCOVERY.filter((flag) => help.includes(flag)).map((flag) => `${flag}=false`);
  const cases = combinations([...drafts], Object.keys(LISTENERS)).flatMap(({ draft, scheme }) =>
    Object.entries(CASES).map(([name, body]) => ({
      draft,
      scheme,
      name,
      run: () =>
        withRelay({ program, flags }, scheme, ({ address, fingerprint, ca }) => {
          const relay = { origin: `${scheme}://${address}`, fingerprint, ca, draft };
          const command = (verb, { origin, fingerprint } = relay) => {
            const flags = ["--track", "lines", "--drafts", String(draft), "--fingerprint", fingerprint];
            return new Sluice([verb, new URL("/live", origin).href, "interop/rust", ...flags], LIFETIME);
          };
          return body(command, relay);
        }),
    }))
  );
  const library = combinations([...drafts], ["https", "ws"]).flatMap(({ draft, scheme }) =>
    Object.entries(RUNTIMES).map(([runtime, runAll]) => ({
      draft,
      scheme,
      name: `the client library's cases in ${runtime}`,
      run: () =>
        withRelay(
          { program, flags },
          scheme,
          ({ address, fingerprint }) =>
            runAll({ url: `${scheme}://${address}/live`, fingerprint, drafts: [draft] }),
        ),
    }))
  );
  return { peer, cases: [...cases, ...library] };
}
