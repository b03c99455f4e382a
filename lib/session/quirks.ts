/** What known peers need that the draft does not ask. */

import { type Draft, ForeignOption, type SetupOptions } from "../wire/mod.ts";

/** The name in the SETUP of Sluice's clients. */
export const CLIENT_NAME = "sluice";

/** The name in the SETUP of a Sluice relay. */
export const RELAY_NAME = "sluice-relay";

/** How one peer departs from the draft. */
export interface Quirks {
  /** It is Sluice, so it sends and reads Sluice's notices of refused and lost Objects. */
  readonly isSluice?: boolean;
  /** It has not said that it can reset, so its FIN does not prove that a Subgroup is complete. */
  readonly cutsWithFin?: boolean;
  /** It may be a release that takes no FIN of a Sluice peer as proof, and so ignores the END_OF_GROUP bit. */
  readonly doubtsFin?: boolean;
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
  /** It reads and writes SUBSCRIBER_PRIORITY as a varint, which differs from the draft's byte from 128 on. */
  readonly varintPriority?: boolean;
  /** It asks for the Next Object but can use only whole Groups, so it is served from the current Group's start. */
  readonly joinsAtGroupStart?: boolean;
  /** It puts GROUP_ORDER in SUBSCRIBE_OK, where it is ignored. */
  readonly orderInSubscribeOk?: boolean;
  /** Over WebSocket it offers no later draft than 14, at which it alone may publish, through `compat/draft_14/`. */
  readonly publishesAtDraft14?: boolean;
}

interface KnownPeer {
  /** The implementation name, without its version. An entry without a name matches any peer not listed above. */
  readonly name?: string;
  /** Absent when it holds for every draft. */
  readonly drafts?: readonly number[];
  /** A Setup Option that later versions of the peer send. The entry holds only for a SETUP without it. */
  readonly lacks?: number;
  readonly quirks: Quirks;
}

/** The name in the SETUP of every version of the npm package @moq/net. */
const MOQ_NET_NAME = "moq-lite-js";

const MOQ_NET_0_3: Quirks = {
  sizedLargest: true,
  noUpdates: true,
  finCancels: true,
  noPublishDone: true,
  noStreamCount: true,
  noEndOfTrack: true,
  plainSubscribe: true,
  noFetch: true,
};

/** The version that @moq/watch 0.4.6 installs. */
const MOQ_NET_0_2: Quirks = { ...MOQ_NET_0_3, varintPriority: true, joinsAtGroupStart: true };

/** The version that @moq/publish 0.2.17 installs. */
const MOQ_NET_0_1: Quirks = { ...MOQ_NET_0_2, orderInSubscribeOk: true };

/** The first entry that matches a peer holds. */
const KNOWN_PEERS: readonly KnownPeer[] = [
  { name: CLIENT_NAME, quirks: { isSluice: true } },
  { name: RELAY_NAME, quirks: { isSluice: true, relays: true } },
  { name: "ShakaPlayer", drafts: [18], quirks: { bareRangeEnd: true } },
  { name: MOQ_NET_NAME, drafts: [18, 19], lacks: ForeignOption.SOLICIT, quirks: MOQ_NET_0_1 },
  { name: MOQ_NET_NAME, drafts: [18, 19], lacks: ForeignOption.RELAY_HOPS, quirks: MOQ_NET_0_2 },
  { name: MOQ_NET_NAME, drafts: [18, 19, 20], quirks: MOQ_NET_0_3 },
  { name: MOQ_NET_NAME, drafts: [14], quirks: { ...MOQ_NET_0_3, publishesAtDraft14: true } },
  // Playa, the npm package @moqt/webtransport, gives no name unless the application has one.
  { drafts: [18], quirks: { noFetchUpdates: true } },
];

/** The quirks of the peer that sent this SETUP. */
export function quirksOf({ implementation, resets, foreign = [] }: SetupOptions, draft: Draft): Quirks {
  const name = implementation?.split("/")[0];
  const known = KNOWN_PEERS.find((peer) =>
    (peer.name ?? name) === name && (peer.drafts?.includes(draft.number) ?? true) &&
    !foreign.some(({ type }) => type === peer.lacks)
  );
  const quirks = known?.quirks ?? {};
  return quirks.isSluice ? { ...quirks, cutsWithFin: resets !== 1, doubtsFin: resets === undefined } : quirks;
}
