/** A client within the relay's own process. */

import * as z from "@zod/mini";
import { type Client, openClient } from "../client/mod.ts";
import type { Hub } from "../hub/mod.ts";
import { checked } from "../option_error.ts";
import { strict, SWITCH, TEXT, textParsedBy } from "../schema.ts";
import { inProcessPair } from "../transport/in_process.ts";
import { protocolsOf } from "../wire/mod.ts";
import type { Acceptor } from "./acceptor.ts";
import { PROFILE } from "./checks.ts";
import type { LocalOptions } from "./options.ts";

/** The draft is fixed, since `drafts` is about what the network is offered. */
const DRAFT = 22;

const OPTIONS = z.partial(
  strict({ path: textParsedBy(asDialled), subject: TEXT, profile: PROFILE, live: SWITCH }),
);

/** Joins a new client to the hub. Rejects with a RangeError if an option is wrong. */
export async function connectLocally(acceptor: Acceptor, hub: Hub, options: LocalOptions): Promise<Client> {
  const { path = "/", subject, profile = acceptor.profiles.link, live } = checked(OPTIONS, options);
  const terms = { subject, profile: acceptor.profiles.resolve(profile) };
  const { client, server } = inProcessPair({
    protocol: protocolsOf([DRAFT])[0]!,
    path,
    streams: hub.limits.streams,
  });
  acceptor.admitLocal(server, terms);
  return await openClient(client, { clock: hub.clock, live });
}

/** The path as a client that dials it sends it, with the escapes of a URL. */
function asDialled(path: string): string {
  if (!path.startsWith("/")) throw new RangeError("it must begin with /");
  const { pathname, search } = new URL(`https://localhost${path}`);
  return pathname + search;
}
