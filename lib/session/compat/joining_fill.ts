import { type FullName, type Id, type Params, type Range, RequestCode } from "../../wire/mod.ts";
import { FetchReceiver } from "../requests/fetch_receiver.ts";
import type { Session } from "../session.ts";
import type { FetchSink, StreamEnd } from "../streams/sinks.ts";

/** What a subscriber has asked a fill to bring. */
export interface FillPlan {
  readonly track: FullName;
  /** The fill's FILL_PARAMETERS. */
  readonly params: Params;
  /** The Locations that those parameters select. */
  readonly range: Range;
  /** The Request ID of the subscription, if the range ends at its Joining Location. */
  readonly joins?: Id;
}

/** Emulates a fill in a draft without fills: by a Joining FETCH if that can express the range, or a standalone FETCH. */
export class JoiningFill {
  /** How many items have come. */
  received = 0;
  /** Whether the sink is holding reads back. */
  held = false;
  /** Resolves once the sink has been told that the fill has ended. */
  readonly over: Promise<void>;
  readonly #over = Promise.withResolvers<void>();
  readonly #session: Session;
  readonly #plan: FillPlan;
  #sink?: FetchSink;
  #receiver: FetchReceiver;

  constructor(session: Session, plan: FillPlan, sink: FetchSink) {
    const { filter } = plan.params;
    const fromGroupStart = filter?.kind !== "absolute" || (filter.start.object === 0 && !filter.end);
    this.over = this.#over.promise;
    this.#session = session;
    this.#plan = plan;
    this.#sink = sink;
    this.#receiver = this.#ask(fromGroupStart ? plan.joins : undefined);
  }

  stop(code: number): void {
    this.#receiver.cancel(code);
    this.#end("reset");
  }

  #ask(joins: Id | undefined): FetchReceiver {
    const { track, params, range } = this.#plan;
    const filter = joins === undefined ? { kind: "absolute", ...range } as const : params.filter;
    return new FetchReceiver(this.#session, { track, joins, params: { ...params, filter } }, {
      accepted() {},
      refused: ({ code }) => {
        // The subscription may have ended, or been paused, while the FETCH was on its way.
        const missed = code === RequestCode.INVALID_JOINING_REQUEST_ID || code === RequestCode.INVALID_RANGE;
        if (missed && joins !== undefined) this.#receiver = this.#ask(undefined);
        else this.#end("reset");
      },
      item: (item) => {
        this.received++;
        this.#sink?.item(item);
      },
      busy: (received) => {
        const busy = this.#sink?.busy?.(received);
        this.held = busy !== undefined;
        return busy;
      },
      end: (how) => this.#end(how),
    });
  }

  #end(how: StreamEnd): void {
    const sink = this.#sink;
    this.#sink = undefined;
    sink?.end(how);
    this.#over.resolve();
  }
}
