import type { BirpcReturn } from "birpc";
import type { Decide, Keyring } from "../../auth/mod.ts";
import type { Services } from "../site.ts";
import type { ThreadControl } from "../thread/control.ts";
import type { ThreadListener, ThreadOptions } from "../thread/host.ts";
import { accessCalls } from "./access.ts";
import { blockingCalls } from "./blocking.ts";
import { startWorker } from "./entry.ts";
import { httpCalls } from "./http.ts";
import { LOG_CALLS, lowestLogLevel } from "./log.ts";
import { callsOver, methodsOf, type WorkerCalls, type WorkerStart } from "./protocol.ts";
import { sharedSessionIds } from "./session_ids.ts";

/** A Worker that has not answered for so many beats is taken for dead. Beats are counted, so a suspended process misses one. */
const HEARTBEAT = { ms: 3000, missed: 5 } as const;

/** What a Worker is given by the first thread. */
export interface WorkerHost {
  readonly access: { readonly keyring?: Keyring; readonly decide?: Decide };
  readonly listener: ThreadListener;
  readonly answer: Services["answer"];
  /** Called at most once, and not after `end`. */
  died(cause: string): void;
}

/** The first thread's hold on another. */
export class WorkerThread {
  /** Each call rejects once the Worker has ended. */
  readonly calls: BirpcReturn<WorkerCalls, object>;
  /** Each call blocks this thread until the Worker has answered. */
  readonly control: ThreadControl;
  readonly #resources = new DisposableStack();
  readonly #host: WorkerHost;

  constructor(options: ThreadOptions & Required<Pick<ThreadOptions, "thread">>, host: WorkerHost) {
    const { access: { keyring, decide }, listener, answer } = this.#host = host;
    const { index, siblings } = options.thread;
    const resources = this.#resources;
    const worker = startWorker(`sluice-${index}`);
    const { port1: port, port2: far } = new MessageChannel();
    const blocking = blockingCalls<ThreadControl>();
    this.control = blocking.remote;
    this.calls = callsOver<WorkerCalls>(
      port,
      methodsOf(listener, accessCalls(host.access), httpCalls(answer), LOG_CALLS),
    );
    resources.defer(() => {
      this.calls.$close(new Error(`thread ${index} has ended`));
      worker.terminate();
      port.close();
      blocking.close();
    });
    if (keyring) resources.defer(keyring.watch(() => this.calls.rekey.asEvent(keyring.ids)));
    worker.onerror = (event) => {
      event.preventDefault();
      this.#die(`${event.message} at ${event.filename}:${event.lineno}`);
    };
    // A Worker's ports close just before its error is reported.
    port.addEventListener("close", () => {
      if (!resources.disposed) {
        resources.adopt(setTimeout(() => this.#die("it has ended"), 100), clearTimeout);
      }
    });
    const start: WorkerStart = {
      options,
      access: { keyIds: keyring?.ids, decides: decide !== undefined },
      logLevel: lowestLogLevel(),
      sessionIds: sharedSessionIds(),
      calls: far,
      blocking: blocking.far,
    };
    worker.postMessage(start, [far, blocking.far.port, ...siblings.values()]);
  }

  /** Resolves once the Worker has loaded its code. From then on it must keep answering. */
  async loaded(): Promise<void> {
    await this.calls.ping();
    let missed = 0;
    const beat = () => {
      if (missed++ === HEARTBEAT.missed) {
        this.#die(`it has not answered for ${HEARTBEAT.missed * HEARTBEAT.ms / 1000} s`);
      } else this.calls.ping().then(() => missed = 0, () => {});
    };
    if (!this.hasEnded) this.#resources.adopt(setInterval(beat, HEARTBEAT.ms), clearInterval);
  }

  get hasEnded(): boolean {
    return this.#resources.disposed;
  }

  /** Ends the Worker at once. */
  end(): void {
    this.#resources.dispose();
  }

  #die(cause: string): void {
    if (this.hasEnded) return;
    this.end();
    this.#host.died(cause);
  }
}
