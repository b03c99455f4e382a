#!/usr/bin/env -S deno run --unstable-net --allow-net --allow-read --allow-write --allow-env --allow-ffi --v8-flags=--max-semi-space-size=8,--heap-growing-percent=30,--expose-gc
import { run } from "./lib/cli/mod.ts";
import { trustSystemRoots } from "./lib/transport/system_roots.ts";

if (import.meta.main) {
  trustSystemRoots();
  // A pending read of standard input would keep the process alive.
  Deno.exit(await run(Deno.args));
}
