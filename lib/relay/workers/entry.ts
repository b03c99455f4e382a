/** Where a Worker gets its program: from the sources, or from the text that a bundle of the relay carries. */

import { embeddedText } from "../../embedded.ts";

/** The program's first module. */
export const WORKER_ENTRY: URL = new URL("./main.ts", import.meta.url);

/** The name under which a bundle carries the program, as CommonJS. It is bundled apart, so that it is small. */
export const WORKER_SCRIPT = "worker.js";

/**
 * A module that runs the first message that it gets. The program cannot be the Worker's own module: as a `data:` URL it
 * takes 50 MB more, and as a `blob:` URL it leaves 400 kB in Deno's code cache at every start.
 */
const LOADER = `
  import { createRequire } from "node:module";
  addEventListener("message", ({ data }) => new Function("require", data)(createRequire("/")), { once: true });
`;

/** Starts a Worker that runs the program. */
export function startWorker(name: string): Worker {
  const options = { type: "module", name } as const;
  const text = embeddedText(WORKER_SCRIPT);
  if (text === undefined) return new Worker(WORKER_ENTRY, options);
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(LOADER)}`, options);
  worker.postMessage(`${text}\n//# sourceURL=${WORKER_SCRIPT}`);
  return worker;
}
