import type { DeliveryObserver, DroppedObject, HeldObject, ObservedObject, SessionView } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import type { CloseInfo } from "../transport/mod.ts";
import { CLOSE_CODES, codeName } from "../wire/mod.ts";
import { milliseconds, totalsOf, uint64 } from "./format.ts";
import { barePath, bounded, type Redact, trackFields } from "./messages.ts";
import { MoqtEvents } from "./moqt_events.ts";
import type { TraceFile } from "./trace_file.ts";

/** On what terms a session is served. A link that the relay has dialled has only `redact`. */
interface Terms {
  /** A mistyped URL can put a token into its path or its label. */
  readonly redact: Redact;
  readonly label?: string;
  readonly subject?: string;
  readonly profile?: string;
}

/** One session's trace: the events of the MoQT qlog draft, and those of the `sluice` namespace. */
export class SessionTrace implements DeliveryObserver {
  readonly #file: TraceFile;
  readonly #session: Session;

  /** The session must not have carried a request yet. */
  constructor(file: TraceFile, session: Session, { label, subject, profile, redact }: Terms) {
    this.#file = file;
    this.#session = session;
    file.add("sluice:session_started", () => ({
      session: session.id,
      label: label && redact(label),
      subject: bounded(subject),
      peer: session.connection.remoteHost,
      transport: session.connection.kind,
      draft: session.draft,
      path: session.isServer ? barePath(redact(session.target.path)) : undefined,
      profile,
    }));
    session.observe(new MoqtEvents(file, session, redact));
  }

  /** The file's name within the folder. */
  get name(): string {
    return this.#file.name;
  }

  held(object: HeldObject): void {
    this.#file.add("sluice:object_held", () => ({
      ...fieldsOf(object),
      held_for: milliseconds(object.heldFor),
      cause: object.cause,
    }));
  }

  dropped(object: DroppedObject): void {
    this.#file.add("sluice:object_dropped", () => ({ ...fieldsOf(object), cause: object.cause }));
  }

  /** Ends the file with the session's totals. The reason for the close is left out, since it is free text. */
  end({ code, local }: CloseInfo, classes: SessionView["classes"] = []): void {
    this.#file.end("sluice:session_ended", {
      close: code === undefined ? "connection lost" : codeName(CLOSE_CODES, code),
      owner: code === undefined ? undefined : local ? "local" : "remote",
      received: this.#session.received,
      ...totalsOf(classes),
    }, { classes: classes.map((row) => ({ name: row.name, ...totalsOf([row]) })) });
  }
}

function fieldsOf(
  { kind, track, alias, group, subgroup, object, shapeClass, bytes }: ObservedObject,
): object {
  return {
    ...trackFields(track),
    track_alias: uint64(alias),
    carrier: kind,
    group_id: uint64(group),
    subgroup_id: uint64(subgroup),
    object_id: uint64(object),
    class: shapeClass,
    size: bytes,
  };
}
