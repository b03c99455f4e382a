import type { Hub, PeerOptions } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import type { ThreadPlace } from "../threads/place.ts";
import type { SessionTrace, TraceFolder } from "../trace/mod.ts";
import type { CheckedOptions } from "./checks.ts";
import { DEFAULT_TRACE } from "./options.ts";
import { redact, tokensOf } from "./redaction.ts";

/** Gives each session of a relay a trace. */
export interface Tracer {
  /** Gives nothing if the folder has no room. */
  begin(session: Session, terms?: PeerOptions): SessionTrace | undefined;
  /** Writes what is left, once all the traces have been ended. */
  close: TraceFolder["close"];
}

/** Opens the folder of traces, if there is one. Links are traced from then on, and the caller begins the rest. */
export async function openTracer(
  hub: Hub,
  options: CheckedOptions & { readonly thread?: ThreadPlace },
): Promise<Tracer | undefined> {
  const { traceDir, traceFileSize = DEFAULT_TRACE.fileSize, traceDirSize = DEFAULT_TRACE.dirSize } = options;
  if (traceDir === undefined) return undefined;
  const { Disk, SessionTrace, TraceFolder } = await import("../trace/mod.ts");
  const bounds = { clock: hub.clock, fileSize: traceFileSize, dirSize: traceDirSize, part: options.thread };
  const folder = await TraceFolder.open(new Disk(traceDir), bounds);
  const begin: Tracer["begin"] = (session, terms) => {
    const file = folder.begin(session);
    return file && new SessionTrace(file, session, {
      label: terms?.label,
      subject: terms?.subject ?? terms?.authorizer?.subject,
      profile: terms?.profile.name,
      redact: (text) => redact(text, tokensOf(session)),
    });
  };
  hub.onLink = (session) => {
    const trace = begin(session);
    session.onClose((info) => trace?.end(info));
  };
  return { begin, close: () => folder.close() };
}
