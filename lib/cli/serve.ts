import type { LogLevel } from "@logtape/logtape";
import { Command, Option } from "commander";
import { type Address, DEFAULT_ADDRESS, formatAddress, isWildcard, parseAddress } from "../address.ts";
import { DEFAULT_CACHE, DEFAULT_SILENCE_MS } from "../hub/mod.ts";
import { type Relay, startRelay } from "../relay/mod.ts";
import { SHIPPED_PROFILES } from "../shape/mod.ts";
import { messageOf } from "../transport/log.ts";
import { type Certificate, type Congestion, loadCertificate } from "../transport/mod.ts";
import { parseSize, parseTime } from "../units.ts";
import { VERSION } from "../version.ts";
import { draftsOption } from "./drafts.ts";
import { parseLogLevel, startLogging } from "./logging.ts";
import { loadProfile, parseProfileNames } from "./profile.ts";
import { watchSignals } from "./signals.ts";
import { parserOf, readText, UsageError } from "./usage.ts";

interface ServeFlags {
  readonly listen: Address;
  readonly http: Address;
  readonly https?: Address;
  readonly adminTokenFile?: string;
  readonly clientProfiles?: string[];
  readonly cert?: string;
  readonly key?: string;
  readonly profile: string;
  readonly congestion?: Congestion;
  readonly drafts?: number[];
  readonly cacheSize: number;
  readonly cacheAge: number;
  readonly fetchTimeout: number;
  readonly logLevel: LogLevel;
}

/** `sluice serve`. */
export function serveCommand(): Command {
  const address = [DEFAULT_ADDRESS, formatAddress(DEFAULT_ADDRESS)] as const;
  return new Command("serve")
    .description("run the relay")
    .addOption(
      flag("--listen <HOST:PORT>", "UDP, for QUIC and WebTransport", parseAddress).default(...address),
    )
    .addOption(flag("--http <HOST:PORT>", "TCP, for the HTTP routes", parseAddress).default(...address))
    .addOption(flag("--https <HOST:PORT>", "TCP, for the same routes over TLS", parseAddress))
    .option("--admin-token-file <FILE>", "bearer token for /api")
    .option("--cert <FILE>", "PEM certificate chain (default: self-signed)")
    .option("--key <FILE>", "PEM private key of --cert")
    .option("--profile <NAME_OR_FILE>", `shaping: ${SHIPPED_PROFILES.join(", ")} or a file`, "default")
    .addOption(
      flag(
        "--client-profiles <NAMES>",
        "shipped profiles that ?profile= may pick, or all",
        parseProfileNames,
      ),
    )
    .addOption(draftsOption())
    .addOption(flag("--congestion <NAME>", "congestion control: cubic or bbr", parseCongestion))
    .addOption(
      flag("--cache-size <SIZE>", "most that the cache holds", atLeast("1MiB", parseSize))
        .default(DEFAULT_CACHE.size, `${DEFAULT_CACHE.size / 2 ** 20}MiB`),
    )
    .addOption(
      flag("--cache-age <TIME>", "longest that an Object is cached", atLeast("1s", parseTime))
        .default(DEFAULT_CACHE.age, `${DEFAULT_CACHE.age / 1000}s`),
    )
    .addOption(
      flag("--fetch-timeout <TIME>", "longest silence of an upstream FETCH", atLeast("10ms", parseTime))
        .default(DEFAULT_SILENCE_MS, `${DEFAULT_SILENCE_MS / 1000}s`),
    )
    .addOption(
      flag("--log-level <LEVEL>", "debug, info, warning or error", parseLogLevel).default("info", "info"),
    )
    .action(serve);
}

function flag<T>(spec: string, description: string, parse: (text: string) => T): Option {
  const option = new Option(spec, description);
  return option.argParser(parserOf(option.long!, parse));
}

function atLeast(least: string, parse: (text: string) => number): (text: string) => number {
  return (text) => {
    const value = parse(text);
    if (value < parse(least)) throw new RangeError(`it must be at least ${least}`);
    return value;
  };
}

function parseCongestion(text: string): Congestion {
  const name = text.toLowerCase();
  if (name !== "cubic" && name !== "bbr") throw new RangeError("write cubic or bbr");
  return name;
}

async function serve(flags: ServeFlags): Promise<void> {
  startLogging(flags.logLevel);
  const certificate = await certificateOf(flags);
  const profile = await loadProfile(flags.profile);
  const { requested } = watchSignals();
  const { listen, http, congestion, drafts, fetchTimeout, cacheSize: size, cacheAge: age } = flags;
  const relay = await startRelay({
    listen,
    http,
    https: flags.https,
    adminToken: await adminTokenOf(flags),
    clientProfiles: flags.clientProfiles,
    certificate,
    profile,
    congestion,
    drafts,
    fetchTimeout,
    cache: { size, age },
  });
  console.log(directions(relay, flags));
  await requested;
  await relay.close();
}

async function certificateOf({ cert, key }: ServeFlags): Promise<Certificate | undefined> {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) {
    throw new UsageError("--cert and --key must be given together");
  }
  return await loadCertificate(cert, key).catch((error) => {
    throw new UsageError(messageOf(error), { cause: error });
  });
}

async function adminTokenOf({ adminTokenFile: file }: ServeFlags): Promise<string | undefined> {
  if (file === undefined) return undefined;
  const token = (await readText(file)).trim();
  if (!/^[!-~]+$/.test(token)) {
    throw new UsageError(`${file} must hold one token: printable ASCII, with no spaces`);
  }
  return token;
}

/** Where to connect. */
function directions(relay: Relay, { listen, http, https, cert }: ServeFlags): string {
  const udp = { ...listen, port: relay.port };
  const lines = [
    `Sluice ${VERSION} is listening on UDP ${formatAddress(udp)}`,
    `  Raw QUIC      moqt://${dialled(udp)}`,
    `  WebTransport  https://${dialled(udp)}`,
    `  HTTP          http://${dialled({ ...http, port: relay.httpPort! })}`,
    `  Fingerprint   ${relay.fingerprint}`,
  ];
  if (https) lines.push(`  HTTPS         https://${dialled({ ...https, port: relay.httpsPort! })}`);
  if (cert === undefined && relay.httpPort !== relay.port) {
    lines.push("The UDP and HTTP ports differ, so clients need --fingerprint.");
  }
  return lines.join("\n");
}

function dialled(address: Address): string {
  if (!isWildcard(address)) return formatAddress(address);
  return formatAddress({ ...address, hostname: address.hostname.includes(":") ? "localhost" : "127.0.0.1" });
}
