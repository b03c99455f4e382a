/** A peer that gives no receipts: aiomoqt over WebTransport, whose HTTP/3 ignores a stream of a reserved type. */

import { fileURLToPath } from "node:url";
import { systemClock, within } from "../../lib/clock.ts";
import { type Connection, listen, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { Sluice } from "../../tests/support/cli.ts";
import { findProgram } from "../../tests/support/programs.ts";
import type { Viewer } from "./viewers.ts";

const SCRIPT = fileURLToPath(new URL("aiomoqt_viewer.py", import.meta.url));

const INSTALL =
  'run "pip install aiomoqt" with Python 3.12 or later, as python3 on PATH or in SLUICE_TEST_PYTHON3';

/** Many times what a receipt takes on loopback. */
const RECEIPT_MS = 1000;

function launch(url: string, tracks: readonly string[]): Sluice {
  return new Sluice([url, ...tracks], { program: [findProgram("python3")!, SCRIPT], lifetime: 180_000 });
}

/** Why aiomoqt cannot serve as such a peer, or undefined if it can. A later version may learn to give receipts. */
export async function aiomoqtProblem(): Promise<string | undefined> {
  if (!findProgram("python3")) return INSTALL;
  await using stack = new AsyncDisposableStack();
  const accepted = Promise.withResolvers<Connection>();
  const listener = listen({
    hostname: "127.0.0.1",
    port: 0,
    certificate: await selfSignedCertificate(),
    protocols: ["moqt-22"],
    onConnection: accepted.resolve,
  });
  stack.defer(() => listener.close());
  const peer = stack.use(launch(`https://127.0.0.1:${listener.port}/`, []));
  const connection = await Promise.race([accepted.promise, peer.exited.then(() => undefined)]);
  if (!connection) return INSTALL;
  const answered = await within(systemClock, RECEIPT_MS, connection.receipt!());
  return answered ? "this aiomoqt gives receipts: install 0.13.3" : undefined;
}

/** The Python package aiomoqt, unchanged. */
export const aiomoqtViewer: Viewer = async (stack, { stage: { relay }, path, tracks }) => {
  const peer = stack.use(launch((path ?? relay).https, tracks));
  await peer.stdout.until(/subscribed\n/).catch(() => {
    throw new Error(`aiomoqt did not subscribe: ${peer.stderr.text}`);
  });
  return (track) => {
    const lines = peer.stdout.text.matchAll(new RegExp(`^${track} (\\S+) (\\S+) (\\d+)\\n`, "gm"));
    return Promise.resolve(
      Array.from(
        lines,
        (
          [, written, arrived, bytes],
        ) => [Number(written), Number(arrived) - performance.timeOrigin, Number(bytes)],
      ),
    );
  };
};
