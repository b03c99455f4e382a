/** What known peers need that the draft does not ask. */

import { type Draft, type Location, type Parameter, PARAMETERS, readWhole, Writer } from "../wire/mod.ts";

/** The name in the SETUP of Sluice's clients. */
export const CLIENT_NAME = "sluice";

/** The name in the SETUP of a Sluice relay. */
export const RELAY_NAME = "sluice-relay";

/** How one peer departs from the draft. */
export interface Quirks {
  /** It cannot reset, so its FIN does not prove that a Subgroup is complete. */
  readonly cutsWithFin?: boolean;
  /** It passes Objects on, and would take a jump in Object IDs to mean that none lie between. */
  readonly relays?: boolean;
  /** It puts a length before LARGEST_OBJECT, and fails on a correct one, so it is sent none. */
  readonly sizedLargest?: boolean;
  /** It never reads a REQUEST_UPDATE, and one that is sent hides the FIN behind it. */
  readonly noUpdates?: boolean;
  /** It cancels a request with FIN. */
  readonly finCancels?: boolean;
  /** It sees a track end only on a FIN that has no PUBLISH_DONE before it. */
  readonly noPublishDone?: boolean;
  /** Its PUBLISH_DONE always counts 0 streams. */
  readonly noStreamCount?: boolean;
  /** It drops a Group that has an End of Track status. */
  readonly noEndOfTrack?: boolean;
  /** It resets a SUBSCRIBE that is paused, or that has a token or NEW_GROUP_REQUEST. */
  readonly plainSubscribe?: boolean;
  /** It resets a FETCH. */
  readonly noFetch?: boolean;
  /** It closes the session if a REQUEST_UPDATE comes for a FETCH that it has finished serving. */
  readonly noFetchUpdates?: boolean;
  /** Its End of Range has no payload length, in a draft where other peers need one. */
  readonly bareRangeEnd?: boolean;
}

interface KnownPeer {
  /** The implementation name, without its version. An entry without a name matches any peer not listed above. */
  readonly name?: string;
  /** Absent when it holds for every draft. */
  readonly drafts?: readonly number[];
  readonly quirks: Quirks;
}

const KNOWN_PEERS: readonly KnownPeer[] = [
  { name: CLIENT_NAME, quirks: { cutsWithFin: true } },
  { name: RELAY_NAME, quirks: { cutsWithFin: true, relays: true } },
  { name: "ShakaPlayer", drafts: [18], quirks: { bareRangeEnd: true } },
  {
    // The npm package @moq/net.
    name: "moq-lite-js",
    drafts: [18, 19, 20],
    quirks: {
      sizedLargest: true,
      noUpdates: true,
      finCancels: true,
      noPublishDone: true,
      noStreamCount: true,
      noEndOfTrack: true,
      plainSubscribe: true,
      noFetch: true,
    },
  },
  // Playa, the npm package @moqt/webtransport, gives no name unless the application has one.
  { drafts: [18], quirks: { noFetchUpdates: true } },
];

/** The quirks of the peer whose SETUP has this MOQT_IMPLEMENTATION. */
export function quirksOf(implementation: string | undefined, draft: Draft): Quirks {
  const name = implementation?.split("/")[0];
  return KNOWN_PEERS.find((peer) =>
    (peer.name ?? name) === name && (peer.drafts?.includes(draft.number) ?? true)
  )
    ?.quirks ?? {};
}

const SIZED_LARGEST: Parameter = {
  ...PARAMETERS.largest,
  read: (reader) => readWhole(reader.prefixed(), "LARGEST_OBJECT", (value) => value.location()),
  write: (writer, largest: Location) => writer.prefixed(new Writer().location(largest).finish()),
};

/** The draft as a peer with these quirks writes it. */
export function dialect(draft: Draft, quirks: Quirks): Draft {
  const { parameters, fetch } = draft;
  return {
    ...draft,
    parameters: quirks.sizedLargest ? { ...parameters, largest: SIZED_LARGEST } : parameters,
    fetch: quirks.bareRangeEnd ? { ...fetch, rangeEndLength: false } : fetch,
  };
}
