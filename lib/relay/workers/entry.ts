/** The module that a Worker runs. */
export function workerUrl(): URL {
  return new URL("./main.ts", import.meta.url);
}
