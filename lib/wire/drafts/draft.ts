import type { FetchFormat } from "../fetch_stream.ts";
import type { ControlFormat, Message, RequestKind } from "../messages/mod.ts";
import type { ParameterScopes } from "../parameter_scope.ts";
import type { Codes } from "./codes.ts";

/** Where drafts differ in what an endpoint does, and not in bytes. Each is false in draft 22. */
export interface DraftBehavior {
  /** A violation is closed with a code that says which kind it was. */
  readonly preciseCodes?: boolean;
  /** One session's prefix subscriptions may overlap. */
  readonly overlappingPrefixes?: boolean;
  /** FETCH takes only an absolute range. */
  readonly absoluteFetch?: boolean;
  /** Only the receiver of a request may send GOAWAY on it. */
  readonly goAwayFromResponder?: boolean;
  /** There are no fills, and a FETCH may join a subscription instead. */
  readonly joiningFetch?: boolean;
  /** The OK that answers a PUBLISH sets the subscription's parameters. */
  readonly paramsInPublishOk?: boolean;
  /** A subscription ends once the track has passed the end of its filter. */
  readonly endsWithFilter?: boolean;
  /** A session has at most one subscription to a track in each direction. */
  readonly oneSubscription?: boolean;
  /** FIN cancels a SUBSCRIBE_NAMESPACE or SUBSCRIBE_TRACKS. */
  readonly finCancelsDiscovery?: boolean;
}

/** Converts those messages on a request stream whose meaning depends on the request. */
export interface Translation {
  toWire(message: Message, request: Message<RequestKind>): Message;
  /** @param first Whether it is the answer to the request itself. */
  fromWire(message: Message, request: Message<RequestKind>, first: boolean): Message;
}

/** One draft's dialect of MoQT. */
export interface Draft extends ControlFormat {
  readonly number: number;
  readonly parameterScopes: ParameterScopes;
  readonly fetch: FetchFormat;
  readonly codes: Codes;
  readonly behavior: DraftBehavior;
  readonly translation?: Translation;
}
