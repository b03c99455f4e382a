import type { Session } from "../../session/mod.ts";
import type { Id, Incarnation, Params } from "../../wire/mod.ts";

/** An incarnation as another Sluice relay has named it, and the session on which it did. */
type Source = Incarnation & { readonly session: Session };

/** Where a log's Objects came from, which tells whether a publisher that is asked later still serves the same. */
export class Provenance {
  /** For each Sluice relay among them, by that relay's instance, what it calls the incarnation. */
  readonly names: Map<number, Source> = new Map();
  /** The same for the relays at which the track has ended. Each keeps its past until it begins another incarnation. */
  readonly #ended = new Map<number, Source>();
  readonly #sessions = new WeakSet<Session>();
  readonly #joins = new WeakMap<Session, Id>();

  /** The sessions with the relays at which the track has ended. Their answers count only if `endedAs` says so. */
  get formerSessions(): Session[] {
    return [...this.#ended.values()].map(({ session }) => session);
  }

  /** Notes a session that has begun to serve the log, with the parameters of its answer. */
  add(session: Session | undefined, { incarnation }: Params): void {
    if (!session) return;
    this.#sessions.add(session);
    if (incarnation) this.names.set(incarnation.relay, { ...incarnation, session });
  }

  /** Notes that a session's Groups before this one may be of another incarnation than those that the log has. */
  joinsAt(session: Session, group: Id): void {
    this.#joins.set(session, group);
  }

  /** The first Group that a session may be asked for. */
  firstGroupOf(session: Session): Id {
    return this.#joins.get(session) ?? 0;
  }

  /** What the session serves from now on is not known to be this incarnation. */
  delete(session: Session | undefined, { incarnation }: Params = {}): void {
    const wasSource = session && this.#sessions.delete(session);
    if (!incarnation) return;
    if (wasSource && this.matches(incarnation)) {
      this.#ended.set(incarnation.relay, { ...incarnation, session });
    }
    this.names.delete(incarnation.relay);
  }

  /** Whether the parameters name an incarnation that the log came from until the track ended at that relay. */
  endedAs({ incarnation }: Params): boolean {
    return !!incarnation && this.#ended.get(incarnation.relay)?.serial === incarnation.serial;
  }

  /** Whether the log came from the incarnation that the parameters name, or if they name none, from this session. */
  has(session: Session, params: Params = {}): boolean {
    const { incarnation } = params;
    return incarnation ? this.matches(incarnation) ?? this.endedAs(params) : this.#sessions.has(session);
  }

  /** Whether a relay's incarnation is the one that the log came from. Absent if nothing came from that relay. */
  matches({ relay, serial }: Incarnation): boolean | undefined {
    const known = this.names.get(relay);
    return known && known.serial === serial;
  }
}
