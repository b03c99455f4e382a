/** Runs fuzz cases until one fails. A case depends on nothing but the seed and its number. */

/** A case that takes longer than this has hung. */
const HANG_MS = 30_000;

/** Which cases to run: from `first` on, until there have been `cases` or `time` milliseconds have passed. */
export interface Plan {
  readonly seed: number;
  readonly first?: number;
  readonly cases?: number;
  readonly time?: number;
  /** The only target whose cases are run. */
  readonly target?: string;
  /** How often a flood makes its move. Default 2,000. */
  readonly repeats?: number;
}

/** What the worker says. */
export type Report =
  | { readonly kind: "ready" }
  | { readonly kind: "began"; readonly index: number; readonly target: string; readonly inputs: number }
  | { readonly kind: "failed"; readonly error: string }
  | { readonly kind: "done" };

/** Gives the number of inputs that each target had. Rejects with an Error that says how to replay a failure. */
export async function fuzz(plan: Plan): Promise<Map<string, number>> {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const counts = new Map<string, number>();
  let latest = "before the first case";
  const fail = (cause: string) => reject(new Error(`${cause}\n\nFailed ${latest}`));
  const watchdog = setTimeout(() => fail(`no end after ${HANG_MS / 1000} s`), HANG_MS);
  worker.onmessage = ({ data: report }: MessageEvent<Report>) => {
    if (report.kind === "ready") return worker.postMessage(plan);
    if (report.kind === "done") return resolve();
    if (report.kind === "failed") return fail(report.error);
    watchdog.refresh();
    latest = `in ${report.target}. To replay: deno task fuzz --seed ${plan.seed} --case ${report.index}`;
    if (plan.repeats) latest += ` --repeats ${plan.repeats}`;
    counts.set(report.target, (counts.get(report.target) ?? 0) + report.inputs);
  };
  try {
    await promise;
    return counts;
  } finally {
    clearTimeout(watchdog);
    worker.terminate();
  }
}
