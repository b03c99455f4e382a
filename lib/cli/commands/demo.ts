import { Command } from "commander";
import { type Address, DEFAULT_ADDRESS, formatAddress, isWildcard, parseAddress } from "../../address.ts";
import { systemClock } from "../../clock.ts";
import { startRelay } from "../../relay/mod.ts";
import { SHIPPED_PROFILES } from "../../shape/mod.ts";
import type { Engine } from "../../transport/engine.ts";
import { withClient } from "../client/client_command.ts";
import { inFlags } from "../configuration.ts";
import { ENGINE } from "../settings.ts";
import { parserOf } from "../usage.ts";

const NAMESPACE = "demo";

interface DemoFlags {
  readonly listen: Address;
  readonly http: Address;
  readonly engine?: Engine;
}

/** `sluice demo`. */
export function demoCommand(): Command {
  const command = new Command("demo").description("run a relay with a looping test picture and tone");
  for (
    const [name, use] of [["--listen", "UDP, for QUIC and WebTransport"], ["--http", "TCP, for the page"]]
  ) {
    command.addOption(
      command.createOption(`${name} <HOST:PORT>`, use).argParser(parserOf(name!, parseAddress))
        .default(DEFAULT_ADDRESS, formatAddress(DEFAULT_ADDRESS)),
    );
  }
  command.option("--engine <NAME>", `${ENGINE.help} (default: deno)`, parserOf("--engine", ENGINE.parse));
  return command.action(demo);
}

async function demo({ listen, http, engine }: DemoFlags): Promise<void> {
  const media = await import("../../media/mod.ts");
  // Imported, so that a bundle or a compiled program carries it.
  const { default: clip } = await import("../../media/demo.mp4", { with: { type: "bytes" } });
  const movie = await media.openMovie(media.memoryBytes(clip));
  const relay = await startRelay({ listen, http, engine, clientProfiles: SHIPPED_PROFILES }).catch(inFlags);
  try {
    const url = new URL(`moqt://${reached(listen, relay.port)}`);
    await withClient(
      url,
      { fingerprint: relay.fingerprint, live: true },
      async (reconnecting, { signal }) => {
        const options = { namespace: NAMESPACE, tracks: movie.tracks, clock: systemClock };
        const broadcast = await media.Broadcast.open(reconnecting, options);
        console.log(`Open http://${reached(http, relay.httpPort!)}/`);
        console.log(`The broadcast "${NAMESPACE}" is on ${url.href}. Ctrl-C ends it.`);
        for await (const frame of media.paced(media.looped(movie), systemClock)) {
          if (signal.aborted) break;
          broadcast.write(frame);
        }
        await broadcast.end();
      },
    );
  } finally {
    await relay.close();
  }
}

function reached(address: Address, port: number): string {
  return formatAddress({ hostname: isWildcard(address) ? "localhost" : address.hostname, port });
}
