/** The calls between the first thread and a Worker. */

import { type BirpcReturn, createBirpc } from "birpc";
import type { LogLevel } from "@logtape/logtape";
import type { ThreadControl } from "../thread/control.ts";
import type { ThreadListener, ThreadOptions } from "../thread/host.ts";
import type { RelayThread } from "../thread/relay_thread.ts";
import type { AccessCalls, AccessPlan } from "./access.ts";
import type { BlockingLine } from "./blocking.ts";
import type { HttpCalls } from "./http.ts";
import type { LogCalls } from "./log.ts";

/** The first message that a Worker gets. */
export interface WorkerStart {
  readonly options: ThreadOptions;
  readonly access: AccessPlan;
  readonly logLevel: LogLevel;
  /** The counter of session IDs. */
  readonly sessionIds: SharedArrayBuffer;
  /** The port for all calls but those that block. */
  readonly calls: MessagePort;
  readonly blocking: BlockingLine;
}

/** The steps that the relay takes on each of its threads. */
type Step = "bind" | "join" | "open" | "metrics" | "update" | "sendTo" | "drain" | "endSessions" | "stop";

/** What the relay may ask of any of its threads. */
export type ThreadCalls = Pick<RelayThread, Step> & Pick<ThreadControl, keyof ThreadControl>;

/** What may be asked of a Worker. */
export interface WorkerCalls extends ThreadCalls {
  ping(): void;
  /** The relay's keys now have these IDs. */
  rekey(ids: string[]): void;
}

/** What a Worker may ask of the first thread. */
export type MainCalls = ThreadListener & AccessCalls & HttpCalls & LogCalls;

/** Makes calls over a port, and serves those that come back with the function that `find` gives for each name. */
export function callsOver<Remote extends object>(
  port: MessagePort,
  find: (name: string) => unknown,
): BirpcReturn<Remote, Record<string, never>> {
  return createBirpc<Remote, Record<string, never>>({}, {
    // The only thing that cannot be copied is the body of a result that is still being written.
    post: (message) =>
      port.postMessage(message, message.r?.body instanceof ReadableStream ? [message.r.body] : []),
    on: (receive) => port.onmessage = ({ data }) => receive(data),
    resolver: (name) => find(name) as () => unknown,
    timeout: -1,
  });
}

/** Finds a method, bound, on the first of the objects that has it. */
export function methodsOf(
  ...objects: object[]
): (name: string) => ((...args: unknown[]) => unknown) | undefined {
  return (name) => {
    const owner = objects.find((each) => typeof Reflect.get(each, name) === "function");
    return owner && Reflect.get(owner, name).bind(owner);
  };
}
