import type { Timer } from "../../clock.ts";
import {
  type Datagram,
  type Id,
  ResetCode,
  SessionCode,
  SessionError,
  type SubgroupHeader,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { InStream } from "./in_stream.ts";

/** How long data waits for the message that explains its Track Alias (section 3.1.3.1). */
const ALIAS_WAIT_MS = 3000;

/** The bytes that a waiting stream or datagram is charged, in addition to its own. */
const EARLY_OVERHEAD = 1024;

/** The steps, as `Turns` counts them, that passing on a stream or datagram that has waited takes. */
const EARLY_STEPS = 5;

/** How many aliases of ended subscriptions are remembered, so that their late data is discarded at once. */
const MAX_RETIRED = 256;

/** For how many unknown aliases, and for how long, a stream that was dropped is remembered. */
const DROPPED = { aliases: 256, ms: 10_000 } as const;

/** The subscription that a Track Alias stands for. */
export interface AliasTarget {
  /** The track's name in the safe form. */
  readonly track: string;
  /** Whether the publisher has ended the subscription, so that only late data is due and the alias may be reused. */
  readonly terminated: boolean;
  /** Whether the publisher has sent GOAWAY on the subscription, so that a successor with its alias gets the data. */
  readonly leaving: boolean;
  subgroup(header: SubgroupHeader, input: InStream): void;
  datagram(datagram: Datagram): void;
}

interface Early {
  readonly alias: Id;
  readonly timer: Timer;
  cost: number;
  deliver(target: AliasTarget): void;
}

/** Routes incoming data to the subscription or FETCH that it belongs to. */
export class DataRouter {
  /** How many SUBSCRIBEs await their answer. Any of those answers may reuse a retired alias. */
  unanswered = 0;
  /** How many streams were reset before their header had come, so that their subscription is unknown. */
  headerless = 0;
  readonly #context: Context;
  readonly #aliases = new Map<Id, AliasTarget[]>();
  readonly #fetches = new Map<Id, (input: InStream) => void>();
  readonly #retired = new Set<Id>();
  /** What waits for each unknown alias, oldest first. */
  readonly #early = new Map<Id, Set<Early>>();
  /** For each unknown alias the first stream that was dropped, whose loss the subscription must hear of. */
  readonly #dropped = new Map<Id, { readonly at: number; readonly deliver: Early["deliver"] }>();
  #earlyBytes = 0;
  /** Whether the peer has ever been allowed to send a track. */
  #everBound = false;

  constructor(context: Context) {
    this.#context = context;
    context.onClose(() => this.#early.forEach((all) => all.forEach((early) => this.#release(early))));
  }

  /** Throws DUPLICATE_TRACK_ALIAS if the alias stands for another track. */
  checkAlias(alias: Id, track: string): void {
    if (this.#aliases.get(alias)?.some((target) => !target.terminated && target.track !== track)) {
      throw new SessionError(SessionCode.DUPLICATE_TRACK_ALIAS, `Track Alias ${alias} stands for two tracks`);
    }
  }

  /** Routes an alias's data to `target`, beginning with what came early. The oldest live target of an alias wins. */
  bind(alias: Id, target: AliasTarget): void {
    this.#aliases.set(alias, [...this.#aliases.get(alias) ?? [], target]);
    this.#retired.delete(alias);
    this.#everBound = true;
    for (const early of this.#early.get(alias) ?? []) {
      this.#release(early);
      const turn = this.#context.turn(EARLY_STEPS);
      if (turn) this.#context.spawn(turn.then(() => early.deliver(target)));
      else early.deliver(target);
    }
    const dropped = this.#dropped.get(alias);
    this.#dropped.delete(alias);
    if (dropped && this.#context.clock.now() - dropped.at < DROPPED.ms) dropped.deliver(target);
  }

  unbind(alias: Id, target: AliasTarget): void {
    const rest = this.#aliases.get(alias)?.filter((other) => other !== target) ?? [];
    if (rest.length > 0) return void this.#aliases.set(alias, rest);
    this.#aliases.delete(alias);
    this.#retired.add(alias);
    if (this.#retired.size > MAX_RETIRED) this.#retired.delete(this.#retired.values().next().value!);
  }

  /** Hands the one fetch stream with this Request ID to `take`. Returns a function that stops expecting it. */
  expectFetch(id: Id, take: (input: InStream) => void): () => void {
    this.#fetches.set(id, take);
    return () => this.#fetches.delete(id);
  }

  fetch(id: Id, input: InStream): void {
    const take = this.#fetches.get(id);
    if (take && this.#fetches.delete(id)) return take(input);
    input.stop(ResetCode.CANCELLED);
    this.#context.allowance.waste();
  }

  subgroup(header: SubgroupHeader, input: InStream): void {
    this.#target(header.alias, (target) => target.subgroup(header, input), input);
  }

  datagram(datagram: Datagram): void {
    this.#target(datagram.alias, (target) => target.datagram(datagram), datagram);
  }

  #target(alias: Id, deliver: Early["deliver"], data: InStream | Datagram): void {
    const targets = this.#aliases.get(alias);
    const target = targets?.find((target) => !target.terminated && !target.leaving) ??
      targets?.find((target) => !target.terminated) ?? targets?.[0];
    if (target) return deliver(target);
    const drop = (code: number = ResetCode.CANCELLED) => {
      if (!(data instanceof InStream)) return;
      data.stop(code);
      this.#context.allowance.waste();
    };
    if (this.#context.closed || (this.#retired.has(alias) && this.unanswered === 0)) return drop();
    const refuse = (code: number, reason: string) => {
      drop(code);
      if (this.#retired.has(alias)) return;
      this.#context.spawn(this.#context.refusals.tell(alias, reason));
      if (!(data instanceof InStream)) return;
      data.refusal = reason;
      data.buffer.takeBytes(data.buffer.length);
      this.#remember(alias, deliver);
    };
    const timer = this.#context.clock.after(ALIAS_WAIT_MS, () => {
      this.#release(early);
      refuse(ResetCode.CANCELLED, `its Track Alias was unknown for ${ALIAS_WAIT_MS} ms`);
    });
    const early = { alias, timer, deliver, cost: 0 };
    const waiting = this.#early.get(alias) ?? new Set();
    this.#early.set(alias, waiting.add(early));
    const fits = (bytes: number) => {
      this.#earlyBytes += EARLY_OVERHEAD + bytes - early.cost;
      early.cost = EARLY_OVERHEAD + bytes;
      if (this.#earlyBytes <= this.#earlyLimit) return true;
      this.#context.meter.refuse("unknownAliasBytes");
      this.#release(early);
      refuse(ResetCode.EXCESSIVE_LOAD, "too much data waits for its Track Alias");
      return false;
    };
    // An unread stream would fill its flow control window with bytes that no limit counts.
    if (data instanceof InStream) data.readAhead(() => waiting.has(early) && fits(data.buffer.length));
    else fits(data.body.frame.length);
  }

  /** A peer that has been neither asked nor allowed to send a track may have no right to, and gets less room. */
  get #earlyLimit(): number {
    const { limits: { unknownAliasBytes, pendingBytes }, allowance } = this.#context;
    const expected = this.#everBound || this.unanswered > 0 || allowance.trusted;
    return expected ? unknownAliasBytes : Math.min(unknownAliasBytes, pendingBytes);
  }

  #remember(alias: Id, deliver: Early["deliver"]): void {
    const dropped = this.#dropped;
    if (!dropped.has(alias)) dropped.set(alias, { at: this.#context.clock.now(), deliver });
    if (dropped.size > DROPPED.aliases) dropped.delete(dropped.keys().next().value!);
  }

  #release(early: Early): void {
    early.timer.cancel();
    const waiting = this.#early.get(early.alias)!;
    waiting.delete(early);
    if (waiting.size === 0) this.#early.delete(early.alias);
    this.#earlyBytes -= early.cost;
  }
}
