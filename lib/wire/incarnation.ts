/**
 * An extension of Sluice's (section 6.3.2). A relay that dials another offers it with a Setup Option, which peers that
 * do not know it ignore. Only then may the other end put SLUICE_INCARNATION in SUBSCRIBE_OK and FETCH_OK.
 * A relay that has been told one so may put it in a TRACK_STATUS, which is refused unless that is still the track.
 */

import type { Draft } from "./drafts/draft.ts";
import type { Incarnation, Parameter } from "./parameters.ts";

const INCARNATION: Parameter = {
  type: 0x51ce0,
  name: "SLUICE_INCARNATION",
  read: (reader) => ({ relay: reader.number(), serial: reader.number() }),
  write: (writer, { relay, serial }: Incarnation) => writer.varint(relay).varint(serial),
};

/** The draft of a session whose client has offered the extension. */
export function withIncarnations(draft: Draft): Draft {
  const { parameters, parameterScopes: scopes } = draft;
  return {
    ...draft,
    parameters: { ...parameters, incarnation: INCARNATION },
    parameterScopes: {
      ...scopes,
      SUBSCRIBE_OK: [...scopes.SUBSCRIBE_OK, "incarnation"],
      FETCH_OK: [...scopes.FETCH_OK, "incarnation"],
      TRACK_STATUS: [...scopes.TRACK_STATUS, "incarnation"],
    },
  };
}
