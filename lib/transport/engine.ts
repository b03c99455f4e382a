/** The implementations of QUIC that can serve a port: Deno's own, and quinn in a library that `deno task engine` builds. */
export const ENGINES = ["deno", "quinn"] as const;

/** One of {@linkcode ENGINES}. */
export type Engine = "deno" | "quinn";
