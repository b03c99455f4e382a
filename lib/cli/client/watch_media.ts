/** Finds a broadcast's catalog, which is MSF's or hang's, and follows it. */

import { sameBytes } from "../../bytes.ts";
import type { ReceivedObject, SessionSeries } from "../../client/mod.ts";
import { systemClock, within } from "../../clock.ts";
import { CATALOG, HANG_CATALOG, HangCatalog, type Offer, readCatalog } from "../../media/mod.ts";
import { objectsOf, type Wanted } from "./subscription.ts";

/** How long the likelier catalog is asked for alone. */
const HEAD_START_MS = 400;

/** How long the other catalog may take once the likelier one has been refused. */
const OTHER_MS = 3000;

/** How long a hang catalog with one kind of track may take to add the other, since a browser opens its devices in turn. */
const SETTLE_MS = 2000;

type Objects = AsyncGenerator<ReceivedObject, void>;

/** The tracks to record, and what the catalog offers after each later change. */
export interface Watched {
  readonly offers: Offer[];
  readonly later: AsyncIterable<Offer[]>;
}

/** Waits for a catalog that offers something. */
export async function watchCatalog(
  reconnecting: SessionSeries,
  wanted: Omit<Wanted, "name">,
): Promise<Watched> {
  const { name, objects } = await findCatalog(reconnecting, wanted);
  const catalogs = name === CATALOG ? msfCatalogs(objects) : hangCatalogs(objects);
  let offers: Offer[] = [];
  let next = catalogs.next();
  while (offers.length < (name === CATALOG ? 1 : 2)) {
    const result = await (offers.length === 0 ? next : within(systemClock, SETTLE_MS, next));
    if (!result || result.done) break;
    offers = result.value;
    // An error is thrown where `later` is read.
    (next = catalogs.next()).catch(() => {});
  }
  if (offers.length === 0) throw new Error("the broadcast ended before it had a catalog");
  return { offers, later: resumed(next, catalogs) };
}

/** Subscribes to both catalogs, and keeps the one that sends an Object. */
async function findCatalog(
  reconnecting: SessionSeries,
  wanted: Omit<Wanted, "name">,
): Promise<{ name: string; objects: Objects }> {
  // moq-dev's players take a name that ends so for a hang broadcast.
  const names = wanted.namespace.endsWith(".hang") ? [HANG_CATALOG, CATALOG] : [CATALOG, HANG_CATALOG];
  const stops = names.map(() => new AbortController());
  const open = async (at: number) => {
    const name = names[at]!;
    const objects = objectsOf(reconnecting, {
      ...wanted,
      name,
      quiet: true,
      unsaid: at > 0,
      signal: stops[at]!.signal,
    });
    const first = objects.next();
    if ((await first).done) throw new Error("the broadcast ended before it had a catalog");
    stops[1 - at]!.abort();
    return { name, objects: resumed(first, objects) };
  };
  const likelier = open(0);
  const found = await within(systemClock, HEAD_START_MS, likelier.catch(() => {}));
  if (found) return found;
  const other = open(1);
  return await Promise.race([
    likelier.catch(async (error) =>
      await within(systemClock, OTHER_MS, other.catch(() => {})) ?? Promise.reject(error)
    ),
    other.catch(() => likelier),
  ]);
}

/** A generator's values, from one that has been asked for already. */
async function* resumed<T>(
  next: Promise<IteratorResult<T, void>>,
  rest: AsyncIterable<T>,
): AsyncGenerator<T, void> {
  const { done, value } = await next;
  if (done) return;
  yield value;
  yield* rest;
}

/** The independent catalogs that differ from the one before. A Group's later Objects are changes to its first. */
async function* msfCatalogs(objects: Objects): AsyncGenerator<Offer[], void> {
  let before: Uint8Array | undefined;
  for await (const { object, payload } of objects) {
    if (object !== 0 || (before && sameBytes(before, payload))) continue;
    // A catalog that cannot be used any more is how a publisher may say that it has ended.
    yield await readCatalog(payload).catch((error) => before ? [] : Promise.reject(error));
    before = payload;
  }
}

async function* hangCatalogs(objects: Objects): AsyncGenerator<Offer[], void> {
  const catalog = new HangCatalog();
  for await (const object of objects) yield await catalog.read(object);
}
