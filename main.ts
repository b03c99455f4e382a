import { run } from "./lib/cli/mod.ts";

// A pending read of standard input would keep the process alive.
if (import.meta.main) Deno.exit(await run(Deno.args));
