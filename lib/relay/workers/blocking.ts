/**
 * Calls to a Worker for which the first thread stands still, because members of the library such as `relay.sessions()`
 * answer at once. A Worker never blocks on the first thread, so they cannot deadlock.
 */

import { receiveMessageOnPort } from "node:worker_threads";

/** How long a call waits for a Worker that may have died. */
const ANSWER_MS = 10_000;

/** One end of a line. */
export interface BlockingLine {
  readonly port: MessagePort;
  /** Counts the answers that have been posted. */
  readonly answers: Int32Array;
}

/** Makes an object whose methods run at the far end of a new line, which is to be sent to the Worker. */
export function blockingCalls<Remote extends object>(): { remote: Remote; far: BlockingLine; close(): void } {
  const { port1: port, port2 } = new MessageChannel();
  const answers = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  let calls = 0;
  const call = (name: string | symbol) => (...args: unknown[]) => {
    port.postMessage({ name, args, call: calls = (calls + 1) | 0 });
    for (let answered; (answered = Atomics.load(answers, 0)) !== calls;) {
      if (Atomics.wait(answers, 0, answered, ANSWER_MS) === "timed-out") {
        throw new Error("a thread of the relay does not answer");
      }
    }
    let answer;
    // The answers to calls that were given up come first.
    while ((answer = receiveMessageOnPort(port as never)!.message).call !== calls);
    if (answer.error) throw answer.error;
    return answer.value;
  };
  const remote = new Proxy({} as Remote, { get: (_, name) => call(name) });
  return { remote, far: { port: port2, answers }, close: () => port.close() };
}

/** Serves the calls on a line with the function that `find` gives for each name. */
export function serveBlockingCalls(
  { port, answers }: BlockingLine,
  find: (name: string) => ((...args: unknown[]) => unknown) | undefined,
): void {
  port.onmessage = ({ data: { name, args, call } }) => {
    try {
      port.postMessage({ call, value: find(name)!(...args) });
    } catch (error) {
      port.postMessage({ call, error });
    }
    Atomics.store(answers, 0, call);
    Atomics.notify(answers, 0);
  };
}
