import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { startRelay } from "../../lib/mod.ts";
import { VERSION } from "../../lib/version.ts";
import { sluice } from "../support/cli.ts";

/** Stands for the address of the test's own relay, so that a mistake that slips through reaches no other. */
const RELAY = "moqt://RELAY";
const FREE = { hostname: "localhost", port: 0 };
const NOT_PEM = fileURLToPath(import.meta.url);

const MISTAKES: Record<string, [args: string[], message: RegExp]> = {
  "an unknown command": [["pubb"], /unknown command 'pubb'.*pub/],
  "an unknown flag": [["--lisen", "x"], /unknown option '--lisen'.*--listen/],
  "an address without a host": [["--listen", "4443"], /--listen: write HOST:PORT/],
  "an ambiguous size": [["--cache-size", "2M"], /--cache-size: .*2MB or 2MiB/],
  "too small a cache": [["--cache-size", "1kB"], /at least 1MiB/],
  "too short a cache age": [["--cache-age", "10ms"], /at least 1s/],
  "an unknown log level": [["--log-level", "loud"], /debug, info, warning or error/],
  "a certificate without a key": [["--cert", NOT_PEM], /--cert and --key/],
  "an unreadable key": [["--cert", NOT_PEM, "--key", "absent.pem"], /cannot read the key file absent\.pem/],
  "a URL of another scheme": [["sub", "http://RELAY/?jwt=secret", "a"], /^(?!.*secret).*write moqt:/],
  "a missing --track": [["fetch", RELAY, "a"], /--track NAME is needed/],
  "--loop on a pipe": [["pub", RELAY, "a", "--loop"], /--loop needs a FILE/],
  "--loop on lines": [["pub", RELAY, "a", "--loop", "--track", "t"], /cannot go with --track/],
  "an empty namespace field": [["sub", RELAY, "a//b", "--track", "t"], /empty field/],
  "a missing input file": [["pub", RELAY, "a", "absent.txt", "--track", "t"], /cannot read absent\.txt/],
  "a short fingerprint": [["sub", RELAY, "a", "--fingerprint", "abc"], /64 hexadecimal digits/],
};

for (const [name, [args, message]] of Object.entries(MISTAKES)) {
  Deno.test(`${name} gives one line and status 2`, async () => {
    const relay = await startRelay({ listen: FREE, http: false });
    const ports = args[0]!.startsWith("-") ? ["--listen", "localhost:0", "--http", "localhost:0"] : [];
    const line = [...ports, ...args.map((arg) => arg.replace("RELAY", `localhost:${relay.port}`))];
    const { code, stdout, stderr } = await sluice(line).finally(() => relay.close());
    assert.match(stderr, /^sluice: .*\n$/);
    assert.match(stderr, message);
    assert.deepEqual([code, stdout], [2, ""]);
  });
}

Deno.test("--help and --version print to standard output and exit 0", async () => {
  assert.deepEqual(await sluice(["--version"]), { code: 0, stdout: `${VERSION}\n`, stderr: "" });
  const { code, stdout } = await sluice(["--help"]);
  assert.match(stdout, /serve.*\n.*pub.*sub/s);
  assert.equal(code, 0);
});
