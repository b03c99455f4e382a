/** Which protocol a CONNECT request asks for. */

import { parseList } from "structured-headers";

/** The draft of a client that names none. It is fixed, because such a client cannot be told the server's choice. */
const DEFAULT_DRAFT = "22";

/** The protocols that a client can speak. */
export interface Offer {
  readonly protocols: readonly string[];
  /** True if the client sent no list, so that its protocol is inferred from the URL. */
  readonly implied: boolean;
}

/**
 * Reads the `WT-Available-Protocols` header of a request for `path`. Some browsers cannot send that header, and
 * are taken to speak the draft in the query parameter `draft`, or else draft 22.
 */
export function offerOf(header: string | undefined, path: string): Offer {
  if (header?.trim()) return { protocols: listedIn(header), implied: false };
  const query = new URLSearchParams(/\?.*/s.exec(path)?.[0]);
  return { protocols: [`moqt-${query.get("draft") ?? DEFAULT_DRAFT}`], implied: true };
}

/** A header that is anything but a list of strings offers nothing: its sender may not speak the default draft. */
function listedIn(header: string): string[] {
  try {
    const values = parseList(header).map(([value]) => value);
    return values.every((value) => typeof value === "string") ? values : [];
  } catch {
    return [];
  }
}
