import { type Connection, REQUEST_ORDER } from "../../transport/connection.ts";
import { type Draft, encodeMessage, fromText, type FullName, type Id, toText } from "../../wire/mod.ts";
import type { Quirks } from "../quirks.ts";
import type { RequestIds } from "../requests/request_ids.ts";

/** A notice's namespace is these fields and then the Track Alias. Its track name is the reason. */
const PREFIX = [".session", "refused"] as const;

/** How many notices may await their answer. */
const MAX_UNANSWERED = 64;

/** The parts of a session that a notice is sent with. */
interface Sender {
  readonly connection: Connection;
  readonly requestIds: RequestIds;
  readonly draft: Draft;
  readonly quirks: Quirks;
}

/**
 * Tells a Sluice publisher that a limit has refused one of its Objects. STOP_SENDING says so to other peers, but
 * Deno drops its code, and never shows it on a stream that has been finished. The notice is a TRACK_STATUS in the
 * session-level namespace, which a peer that does not know the notice merely refuses (section 6.5).
 */
export class Refusals {
  readonly #sender: Sender;
  readonly #unanswered = new Set<Id>();
  readonly #listeners = new Map<string, (reason: string) => void>();

  constructor(sender: Sender) {
    this.#sender = sender;
  }

  /** Says that an Object of the peer's subscription with this alias was refused. */
  async tell(alias: Id, reason: string): Promise<void> {
    const { connection, requestIds, draft, quirks } = this.#sender;
    if (!quirks.isSluice || this.#unanswered.has(alias) || this.#unanswered.size >= MAX_UNANSWERED) return;
    this.#unanswered.add(alias);
    const { send, receive } = await connection.openBidi(REQUEST_ORDER);
    const track = { namespace: [...PREFIX, String(alias)], name: fromText(reason) };
    const notice = { kind: "TRACK_STATUS", id: requestIds.take(), track, params: {} } as const;
    // A peer that stops or resets the notice does not want it, so neither failure matters.
    send.write(encodeMessage(notice, draft)).catch(() => {});
    send.finish();
    while (await receive.read().catch(() => null));
    this.#unanswered.delete(alias);
  }

  /** Calls `listener` with each notice for one of this end's aliases. Returns a function that removes it. */
  listen(alias: Id, listener: (reason: string) => void): () => void {
    this.#listeners.set(String(alias), listener);
    return () => this.#listeners.delete(String(alias));
  }

  /** Takes the track of a session-level TRACK_STATUS, which may be a notice. */
  hear({ namespace: [, kind, alias = ""], name }: FullName): void {
    if (kind === PREFIX[1]) this.#listeners.get(alias)?.(toText(name));
  }
}
