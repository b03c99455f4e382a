/** The program of each thread but the first. */

import { releaseMemory } from "../release_memory.ts";
import { RelayThread } from "../thread/relay_thread.ts";
import { RemoteAccess } from "./access.ts";
import { serveBlockingCalls } from "./blocking.ts";
import { forwardingTo } from "./http.ts";
import { forwardLog } from "./log.ts";
import { callsOver, type MainCalls, methodsOf, type WorkerStart } from "./protocol.ts";
import { useSessionIds } from "./session_ids.ts";

addEventListener("message", (event) => start((event as MessageEvent<WorkerStart>).data), { once: true });

function start({ options, access: plan, logLevel, sessionIds, calls, blocking }: WorkerStart): void {
  const main = callsOver<MainCalls>(
    calls,
    (name) => methodsOf(thread, thread.control, access, { ping() {} })(name),
  );
  forwardLog(logLevel, main.log);
  useSessionIds(sessionIds);
  const access: RemoteAccess = new RemoteAccess(main, plan);
  const thread: RelayThread = new RelayThread(options, {
    access: access.sources,
    answer: forwardingTo(main),
    listener: {
      sessionEvent: main.sessionEvent.asEvent,
      sessionEnded: main.sessionEnded.asEvent,
      trackTurned: main.trackTurned.asEvent,
    },
  });
  serveBlockingCalls(blocking, methodsOf(thread.control));
  releaseMemory();
}
