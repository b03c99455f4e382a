import { FetchReceiver, type Session } from "../session/mod.ts";
import {
  FIRST,
  type FullName,
  isEmpty,
  LAST,
  type Location,
  type Message,
  RequestCode,
  RequestError,
} from "../wire/mod.ts";
import { checkDuration, checkLocation, checkPriority } from "./checks.ts";
import { Inbox } from "../inbox.ts";
import { received, type ReceivedObject } from "./track_reader.ts";

/** Which part of a track's past to fetch, and how. */
export interface FetchOptions {
  /** The track's start by default. */
  readonly from?: Location;
  /** Included. Largest Object by default. An Object ID of 2^64 - 1 takes in the whole Group. */
  readonly to?: Location;
  /** Whether Groups come from the newest to the oldest. Objects always ascend within a Group. */
  readonly descending?: boolean;
  /** The subscriber's priority, 0 to 255, lower first. */
  readonly priority?: number;
  /** Milliseconds for which a relay may wait for what it lacks. With 0 it serves its cache alone. */
  readonly timeout?: number;
}

/** Objects may exist between the item before and this Location, included, but could not be had. */
export interface MissingRange extends Location {
  /** Why they could not be had. */
  readonly missing: "unknown" | "timed-out";
}

/**
 * A FETCH response, as an async iterable. Leaving the loop cancels it; a response that breaks off throws.
 *
 * @example
 * ```ts
 * import { connect } from "@sluice/moqt/client";
 *
 * const client = await connect("https://localhost:4443");
 * for await (const item of await client.fetch("room", "chat")) {
 *   console.log(item.group, item.object, "payload" in item ? item.payload.length : item.missing);
 * }
 * ```
 */
export interface FetchReader extends AsyncIterable<ReceivedObject | MissingRange> {
  /** The last Location that it covers. */
  readonly end: Location;
  /** Whether the track has ended there. From draft 23 on that is known only once the response has been read. */
  readonly endOfTrack: boolean;
}

/** Sends FETCH. Rejects with a RequestError if the relay refuses. */
export async function openFetch(
  session: Session,
  track: FullName,
  options: FetchOptions,
): Promise<FetchReader> {
  const { descending } = options;
  const [from, to] = [checkLocation(options.from ?? FIRST), options.to && checkLocation(options.to)];
  const [priority, timeout] = [checkPriority(options.priority), checkDuration(options.timeout, "timeout")];
  if (isEmpty({ start: from, end: to ?? LAST })) throw new RangeError("the range ends before it starts");
  const params = {
    filter: { kind: "absolute", start: from, end: to },
    descending,
    priority,
    fillTimeout: timeout,
  } as const;
  let endOfTrack = false;
  const answer = Promise.withResolvers<Message<"FETCH_OK">>();
  const inbox = new Inbox<ReceivedObject | MissingRange>(() => receiver.cancel());
  const receiver = new FetchReceiver(session, { track, params }, {
    accepted: answer.resolve,
    refused: answer.reject,
    item(item) {
      if ("body" in item) inbox.push(received(item), item.body.frame.length);
      else if ("ends" in item) endOfTrack ||= item.ends === "track";
      else if (item.cause !== "absent") {
        inbox.push({ group: item.group, object: item.object, missing: item.cause });
      }
    },
    busy: () => inbox.busy(),
    end(how) {
      inbox.end(
        how === "reset" ? new RequestError(RequestCode.INTERNAL_ERROR, "the response broke off") : undefined,
      );
    },
  });
  const ok = await answer.promise;
  return {
    end: ok.end,
    get endOfTrack() {
      return ok.endOfTrack || endOfTrack;
    },
    [Symbol.asyncIterator]: () => inbox[Symbol.asyncIterator](),
  };
}
