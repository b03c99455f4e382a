import type { Directory } from "../cluster/mod.ts";
import { placesFor } from "../threads/place.ts";
import type { AccessControl } from "./access_control.ts";
import type { RelayEvent } from "./events.ts";
import type { Services } from "./site.ts";
import type { ThreadControl } from "./thread/control.ts";
import type { ThreadListener, ThreadOptions } from "./thread/host.ts";
import { RelayThread } from "./thread/relay_thread.ts";
import type { ThreadCalls } from "./workers/protocol.ts";
import type { WorkerThread } from "./workers/worker_thread.ts";

/** What the threads are given by their relay. */
export interface ThreadsHost {
  readonly access: AccessControl;
  readonly directory: Directory;
  readonly listener: ThreadListener;
  readonly answer: Services["answer"];
  died(error: Error): void;
}

/** The threads that serve a relay's sessions: this one, and a Worker for each further one. */
export class Threads {
  readonly first: RelayThread;
  readonly #workers: WorkerThread[] = [];
  readonly #spawn: () => Promise<void>;

  /** No Worker runs before `bind`. */
  constructor(options: ThreadOptions, { access, directory, listener, answer, died }: ThreadsHost) {
    const { workers = 1 } = options;
    const [own, ...others] = workers > 1 ? placesFor(workers) : [];
    this.first = new RelayThread({ ...options, thread: own }, {
      access: access.sources,
      directory,
      listener,
      answer,
    });
    this.#spawn = async () => {
      if (others.length === 0) return;
      const { WorkerThread } = await import("./workers/worker_thread.ts");
      // A Worker is given no secret that it has no use for, and cannot be given a function or a URL.
      const withheld = {
        authorize: undefined,
        authKey: undefined,
        adminToken: undefined,
        eventsSecret: undefined,
      };
      const plain = { ...options, ...withheld, cluster: options.cluster && String(options.cluster) };
      for (const thread of others) {
        const onDeath = (cause: string) => died(new Error(`thread ${thread.index} has died: ${cause}`));
        this.#workers.push(
          new WorkerThread({ ...plain, thread }, {
            access: access.sources,
            listener,
            answer,
            died: onDeath,
          }),
        );
      }
      await Promise.all(this.#workers.map((worker) => worker.loaded()));
    };
  }

  /** The control of each thread that runs. A call to a Worker's blocks until that has answered. */
  get controls(): ThreadControl[] {
    return [this.first.control, ...this.#running.map(({ control }) => control)];
  }

  /** The control of the thread with this index, while that runs. */
  controlOf(index: number): ThreadControl | undefined {
    const worker = this.#workers[index - 1];
    return index === 0 ? this.first.control : worker?.hasEnded === false ? worker.control : undefined;
  }

  /** Has every thread report the events of these types from now on. It waits for none of them. */
  want(types: RelayEvent["type"][]): void {
    this.first.control.want(types);
    for (const { calls } of this.#running) calls.reviewUsage.asEvent();
  }

  /** Makes one call on every thread, this one first and at once, and gives their results. */
  async all<Name extends keyof ThreadCalls>(
    name: Name,
    ...args: Parameters<ThreadCalls[Name]>
  ): Promise<Awaited<ReturnType<ThreadCalls[Name]>>[]> {
    const { first } = this;
    const call = (target: object) => Reflect.apply(Reflect.get(target, name), target, args);
    return await Promise.all([
      call(name in first ? first : first.control),
      ...this.#running.map(({ calls }) => call(calls)),
    ]);
  }

  /** Starts the Workers and puts all the threads on the ports. Nothing is answered before `open`. */
  async bind(): Promise<void> {
    await this.#spawn();
    await this.first.bind();
    if (this.#workers.length === 0) return;
    const ports = this.first.share();
    await Promise.all(this.#workers.map(({ calls }) => calls.bind(ports)));
  }

  /** Enters the directory and begins to serve. A directory that is slow to answer holds up no client. */
  async open(self: Parameters<RelayThread["join"]>[0]): Promise<void> {
    const joined = this.first.join(self);
    const opened = Promise.all(this.#workers.map(({ calls }) => calls.join(self))).then(() =>
      this.all("open")
    );
    await Promise.all([joined, opened]);
  }

  /** Makes a call that closes something on every thread. One that dies meanwhile has nothing left to close. */
  async settle(name: "endSessions" | "stop"): Promise<void> {
    await Promise.all([
      this.first[name](),
      ...this.#running.map(({ calls }) => calls[name]().catch(() => {})),
    ]);
  }

  /** Ends the Workers, all at once since each that leaves the port moves the others' clients, and gives up the UDP port. */
  async release(): Promise<void> {
    for (const worker of this.#workers) worker.end();
    await this.first.listener?.close();
  }

  get #running(): WorkerThread[] {
    return this.#workers.filter(({ hasEnded }) => !hasEnded);
  }
}
