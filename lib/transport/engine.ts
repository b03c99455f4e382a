import type { BindPort } from "./port.ts";
import { bindDenoPort } from "./quic/port.ts";

/** The implementations of QUIC that can serve a port: Deno's own, and quinn in a library that `deno task engine` builds. */
export const ENGINES = ["deno", "quinn"] as const;

/** One of {@linkcode ENGINES}. */
export type Engine = "deno" | "quinn";

/** Loads an engine's code, for the option `engine` of a listener. */
export async function loadEngine(engine: Engine = "deno"): Promise<BindPort> {
  return engine === "quinn" ? (await import("./quinn/port.ts")).bindQuinnPort : bindDenoPort;
}
