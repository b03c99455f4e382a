/** Which messages may follow which on a request stream (sections 6.4.2 and 9). */

import {
  checkParameterScope,
  type Kind,
  type Message,
  type RequestKind,
  SessionCode,
  SessionError,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import { NamespaceLedger } from "./namespace_ledger.ts";

/** What one kind of request's stream carries. */
interface Rules {
  /** The message that accepts the request. */
  readonly ok: Kind;
  /** What the responder may send after that, besides answers to updates. */
  readonly fromResponder: readonly Kind[];
  /** What the requester may send after the request, besides answers to updates. */
  readonly fromRequester: readonly Kind[];
  /** Whether the request lives on after the responder's FIN. */
  readonly outlivesFin?: boolean;
}

const FROM_PUBLISHER = ["PUBLISH_DONE", "PUBLISH_STATE_NOTIFY"] as const;
const UPDATE = ["REQUEST_UPDATE"] as const;

const RULES: Readonly<Record<RequestKind, Rules>> = {
  SUBSCRIBE: { ok: "SUBSCRIBE_OK", fromResponder: FROM_PUBLISHER, fromRequester: UPDATE },
  PUBLISH: {
    ok: "REQUEST_OK",
    fromResponder: UPDATE,
    fromRequester: [...UPDATE, ...FROM_PUBLISHER],
    outlivesFin: true,
  },
  FETCH: { ok: "FETCH_OK", fromResponder: [], fromRequester: UPDATE, outlivesFin: true },
  TRACK_STATUS: { ok: "REQUEST_OK", fromResponder: [], fromRequester: [] },
  PUBLISH_NAMESPACE: { ok: "REQUEST_OK", fromResponder: [], fromRequester: UPDATE, outlivesFin: true },
  SUBSCRIBE_NAMESPACE: {
    ok: "REQUEST_OK",
    fromResponder: ["NAMESPACE", "NAMESPACE_DONE"],
    fromRequester: UPDATE,
  },
  SUBSCRIBE_TRACKS: { ok: "REQUEST_OK", fromResponder: ["PUBLISH_SKIPPED"], fromRequester: UPDATE },
};

/** Whether the peer made a request, and whether the request has had its OK. */
type Standing = { readonly incoming: boolean; readonly accepted: boolean };

/** The peer's FIN ends a request only if the peer still owed a message on it (section 6.4.2.2). */
export function survivesFin(
  kind: RequestKind,
  { incoming, accepted }: Standing,
  { quirks, draft }: Context,
): boolean {
  if (!incoming) return accepted && !!RULES[kind].outlivesFin;
  const discovers = kind === "SUBSCRIBE_NAMESPACE" || kind === "SUBSCRIBE_TRACKS";
  return kind !== "PUBLISH" && !quirks.finCancels && !(discovers && draft.behavior.finCancelsDiscovery);
}

/** Whether the peer's STOP_SENDING ends a request. Otherwise it only means that the peer wants no more updates. */
export function endsOnStop(kind: RequestKind, { incoming, accepted }: Standing): boolean {
  return incoming ? kind !== "PUBLISH" : accepted && (kind === "PUBLISH" || kind === "PUBLISH_NAMESPACE");
}

/** Checks each message that the peer sends on one request stream against those that came before. */
export class MessageChecker {
  sawGoAway = false;
  sawPublishDone = false;
  #namespaces?: NamespaceLedger;

  constructor(
    readonly context: Context,
    readonly request: Message<RequestKind>,
    readonly incoming: boolean,
  ) {}

  get namespaces(): NamespaceLedger {
    return this.#namespaces ??= new NamespaceLedger("prefix" in this.request ? this.request.prefix : []);
  }

  /** Throws a violation if the message is illegal here. `awaitsAnswer` is true until our request has had its OK. */
  check(message: Message, awaitsAnswer: boolean): void {
    const { context, request, incoming } = this;
    const { kind } = message;
    const { ok, fromRequester, fromResponder } = RULES[request.kind];
    if (kind === "GOAWAY") {
      checkGoAway(context, message, this.sawGoAway);
      if (incoming && context.draft.behavior.goAwayFromResponder) throw violation("a requester sent GOAWAY");
      this.sawGoAway = true;
    } else if (awaitsAnswer && kind !== "REQUEST_UPDATE") {
      if (kind !== ok && kind !== "REQUEST_ERROR") {
        throw violation(`${kind} does not answer ${request.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
      }
      checkAnswer(context, message, request);
    } else if (kind === "REQUEST_OK" || kind === "REQUEST_ERROR") checkAnswer(context, message);
    else if (this.sawPublishDone || !(incoming ? fromRequester : fromResponder).includes(kind)) {
      throw violation(`${kind} is out of place on ${request.kind}`, ViolationCode.UNEXPECTED_MESSAGE);
    } else if (kind === "REQUEST_UPDATE" || kind === "PUBLISH_STATE_NOTIFY") {
      const scope = kind === "REQUEST_UPDATE" ? `${request.kind}_UPDATE` as const : kind;
      checkParameterScope(message.params, scope, context.draft.parameterScopes);
    } else if ("suffix" in message) this.namespaces.record(message);
    else if (kind === "PUBLISH_DONE") this.sawPublishDone = true;
  }
}

/** Throws a violation if an answer has an illegal field. `request` is absent for the answer to an update. */
function checkAnswer(context: Context, answer: Message, request?: Message<RequestKind>): void {
  if (answer.kind === "REQUEST_ERROR") {
    const { redirect } = answer.error;
    if (redirect?.uri && context.isServer) {
      throw violation("a client sent a Redirect with a URI", ViolationCode.ROLE_VIOLATION);
    }
    if (redirect?.track.name && request && "prefix" in request) {
      throw violation("a Redirect names a track", ViolationCode.INVALID_FIELD);
    }
  } else if ("params" in answer) {
    const scope = `${request?.kind ?? "REQUEST_UPDATE"}_OK` as const;
    checkParameterScope(answer.params, scope, context.draft.parameterScopes);
    const describesTrack = request && "track" in request && request.kind !== "PUBLISH";
    if ("properties" in answer && answer.properties.bytes.length > 0 && !describesTrack) {
      throw violation(`${scope} has Track Properties`, ViolationCode.INVALID_FIELD);
    }
  }
}

/** Throws a violation if a GOAWAY is illegal. `earlier` says whether its stream has already carried a GOAWAY. */
export function checkGoAway(context: Context, goAway: Message<"GOAWAY">, earlier: boolean): void {
  if (earlier) throw violation("a second GOAWAY on one stream", ViolationCode.UNEXPECTED_MESSAGE);
  if (goAway.uri && context.isServer) {
    throw violation("a client sent a GOAWAY with a URI", ViolationCode.ROLE_VIOLATION);
  }
  if (goAway.unprocessed !== undefined && !context.requestIds.isOwn(goAway.unprocessed)) {
    throw new SessionError(SessionCode.INVALID_REQUEST_ID, "GOAWAY's Request ID has the wrong parity");
  }
}
