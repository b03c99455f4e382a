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

/** What one kind of request's stream carries. */
export interface Rules {
  /** The message that accepts it. */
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

/** The rules of each kind of request. */
export const RULES: Readonly<Record<RequestKind, Rules>> = {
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

/** Throws a violation if the answer to a request, or with no `request` to an update, has a part that it may not. */
export function checkAnswer(context: Context, answer: Message, request?: Message<RequestKind>): void {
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

/** Throws a violation if this GOAWAY may not be sent on a stream that has had `earlier` ones. */
export function checkGoAway(context: Context, goAway: Message<"GOAWAY">, earlier: boolean): void {
  if (earlier) throw violation("a second GOAWAY on one stream", ViolationCode.UNEXPECTED_MESSAGE);
  if (goAway.uri && context.isServer) {
    throw violation("a client sent a GOAWAY with a URI", ViolationCode.ROLE_VIOLATION);
  }
  if (goAway.unprocessed !== undefined && !context.requestIds.isOwn(goAway.unprocessed)) {
    throw new SessionError(SessionCode.INVALID_REQUEST_ID, "GOAWAY's Request ID has the wrong parity");
  }
}
