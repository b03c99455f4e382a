const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** How soon after the first signal another still counts as the same. */
const ECHO_MS = 250;

/** The user's request to stop, as an AbortSignal and as a promise. */
export interface Interruption {
  /** Its reason is the name of the signal. */
  readonly signal: AbortSignal;
  readonly requested: Promise<void>;
}

/** Turns the first SIGINT or SIGTERM into a request to stop. A second one ends the process at once. */
export function watchSignals(): Interruption {
  const controller = new AbortController();
  const { signal } = controller;
  const requested = new Promise<void>((resolve) => signal.addEventListener("abort", () => resolve()));
  let firstAt = 0;
  for (const name of SIGNALS) {
    Deno.addSignalListener(name, () => {
      // One Ctrl-C can arrive twice: from the terminal, and passed on by a task runner.
      if (signal.aborted && performance.now() - firstAt > ECHO_MS) Deno.exit(1);
      if (!signal.aborted) firstAt = performance.now();
      controller.abort(name);
    });
  }
  return { signal, requested };
}
