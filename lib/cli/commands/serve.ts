import { getLogger } from "@logtape/logtape";
import { Command } from "commander";
import { type Address, formatAddress, isLoopback, isWildcard } from "../../address.ts";
import { type Relay, type RelayOptions, startRelay } from "../../relay/mod.ts";
import { releaseMemory } from "../../relay/release_memory.ts";
import { WANTED_RECEIVE_BUFFER } from "../../transport/mod.ts";
import { VERSION } from "../../version.ts";
import { addSettings, type Flags, inFlags, readSettings, strayVariables } from "../configuration.ts";
import { startLogging } from "../logging.ts";
import { loadFiles } from "../reloadable_files.ts";
import { Reloader } from "../reloader.ts";
import { limitsIn, type Settings } from "../settings.ts";
import { watchSignals } from "../signals.ts";

const log = getLogger(["sluice", "relay"]);

/** `sluice serve`. */
export function serveCommand(): Command {
  return addSettings(new Command("serve").description("run the relay")).action(serve);
}

async function serve(flags: Flags): Promise<void> {
  const settings = await readSettings(flags);
  startLogging(settings.logLevel, settings.logFormat ?? (Deno.stderr.isTerminal() ? "text" : "json"));
  const reloader = new Reloader(flags, settings);
  const reloadables = await loadFiles(settings);
  const { signal, requested } = watchSignals();
  const relay = await startRelay({ ...optionsOf(settings), ...reloadables }).catch(inFlags);
  releaseMemory();
  reloader.start(relay);
  warn(relay, settings);
  console.log(directions(relay, settings));
  await Promise.race([requested, relay.closed]);
  if (signal.reason === "SIGTERM") {
    const { drainTimeout: timeout, drainUri } = reloader.settings;
    log.info("Draining for up to {timeout} ms", { timeout });
    await relay.drain({ timeout, uri: drainUri?.href });
  }
  await Promise.all([relay.close(), relay.closed]);
}

function optionsOf(settings: Settings): RelayOptions {
  const { listen, engine, http, https, clientProfiles, congestion, drafts, fetchTimeout } = settings;
  const { authUrl, authIssuer, authAudience, authProfileClaim } = settings;
  const { eventsUrl, usageInterval, traceDir, traceFileSize, traceDirSize } = settings;
  return {
    ...{ listen, engine, http, https, clientProfiles, congestion, drafts, fetchTimeout },
    ...{ authUrl, authIssuer, authAudience, authProfileClaim },
    ...{ eventsUrl, usageInterval, traceDir, traceFileSize, traceDirSize },
    cache: { size: settings.cacheSize, age: settings.cacheAge },
    public: { publish: settings.publicPublish, subscribe: settings.publicSubscribe },
    publisherGrace: settings.publisherGrace,
    standby: settings.standby,
    engineLibrary: settings.engineLibrary,
    websocket: settings.websocket,
    workers: settings.workers,
    trustedProxies: settings.trustedProxies,
    upstream: settings.upstream,
    cluster: settings.cluster,
    advertise: settings.advertise,
    trustedRelays: settings.trustedRelays,
    origins: settings.allowedOrigins,
    limits: limitsIn(settings),
  };
}

function warn({ receiveBuffer }: Relay, { listen, authKey, authUrl }: Settings): void {
  for (const variable of strayVariables()) {
    log.warn("{variable} is not a setting, and is ignored", { variable });
  }
  if (authKey === undefined && !authUrl && !isLoopback(listen.hostname)) {
    log.warn("This is an open relay: whoever can reach {address} may publish and subscribe. See --auth-key", {
      address: formatAddress(listen),
    });
  }
  if (Deno.build.os !== "linux" || (receiveBuffer ?? 0) >= WANTED_RECEIVE_BUFFER) return;
  const cure = receiveBuffer === undefined
    ? "give Deno --allow-ffi, or run sysctl -w net.core.rmem_default"
    : "run sysctl -w net.core.rmem_max";
  log.warn(
    "The UDP receive buffer could not be raised, so bursts of clients may lose packets: {cure}={size}",
    {
      cure,
      size: WANTED_RECEIVE_BUFFER,
    },
  );
}

/** How clients reach the relay. */
function directions(relay: Relay, { listen, http, https, cert, websocket }: Settings): string {
  const udp = { ...listen, port: relay.port };
  const plain = relay.httpPort && dialled({ ...http, port: relay.httpPort });
  const secure = https && dialled({ ...https, port: relay.httpsPort! });
  return [
    `Sluice ${VERSION} is listening on UDP ${formatAddress(udp)}`,
    `  Raw QUIC      moqt://${dialled(udp)}`,
    `  WebTransport  https://${dialled(udp)}`,
    plain && `  HTTP          http://${plain}`,
    `  Fingerprint   ${relay.fingerprint}`,
    secure && `  HTTPS         https://${secure}`,
    websocket && plain && `  WebSocket     ws://${plain}`,
    websocket && secure && `  WebSocket     wss://${secure}`,
    `  Engine        ${relay.engine}`,
    relay.workers > 1 && `  Threads       ${relay.workers}`,
    cert === undefined && relay.httpPort !== relay.port && relay.httpsPort !== relay.port &&
    "The UDP and HTTP ports differ, so clients need --fingerprint.",
  ].filter(Boolean).join("\n");
}

/** The address to show to clients, with loopback in place of a wildcard. */
function dialled(address: Address): string {
  if (!isWildcard(address)) return formatAddress(address);
  return formatAddress({ ...address, hostname: address.hostname.includes(":") ? "localhost" : "127.0.0.1" });
}
