/**
 * The directory on Redis or Valkey. Each node owns one hash, `sluice:node:ID`, which expires unless it is renewed.
 * Its fields are `node`, `version`, and one for each listing. `sluice:nodes` is the set of IDs, and each change is
 * also published. A node holds all that it has written, so the server need not keep anything.
 */

import { isIP } from "node:net";
import { getLogger } from "@logtape/logtape";
import type { ChainableCommander, Valkey } from "iovalkey";
import { withoutBrackets } from "../address.ts";
import { systemClock as clock, type Timer, within } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import { secureContextWith } from "../transport/trust.ts";
import type { Directory, NodeRecord, Observer } from "./directory.ts";
import { readJson } from "./json.ts";
import { CHANGE, type Change, Mirror, NODE_RECORD, type Snapshot } from "./mirror.ts";

const log = getLogger(["sluice", "cluster"]);

/** How long a node's entry outlives it. */
const LEASE_MS = 6000;

/** How often a node renews its lease and checks the others'. */
const TICK_MS = 1000;

/** How long the server has for an answer before the connections are made anew. */
const ANSWER_MS = 3000;

/** How long a request for an unknown track waits for the latest changes. */
const CATCH_UP_MS = 250;

/** The server's errors that only a change of settings can cure. MOVED comes from a shard of a Redis Cluster. */
const REFUSAL = /^(WRONGPASS|NOAUTH|NOPERM|DENIED|MOVED) /;

/** The errors with which a server that is only busy answers any command. */
const BUSY = /^(LOADING|BUSY|MASTERDOWN|ERR max number of clients)/;

const NODES = "sluice:nodes";
const keyOf = (id: string) => `sluice:node:${id}`;

type Write = (batch: ChainableCommander, key: string) => ChainableCommander;

/** Whether the server has refused this node. Servers and proxies word a failed AUTH or SELECT in many ways. */
function isRefusal(error: unknown): boolean {
  const cause = messageOf(error);
  return REFUSAL.test(cause) || ((answers(error, "auth") || answers(error, "select")) && !BUSY.test(cause));
}

/** Whether an error is the server's answer to this command. */
function answers(error: unknown, command: string): boolean {
  return (error as { command?: { name: string } }).command?.name === command;
}

/** A directory on a Redis or Valkey server. During an outage the other nodes' last known entries stay in use. */
export class RedisDirectory implements Directory {
  readonly #url: URL;
  readonly #commands: Valkey;
  readonly #news: Valkey;
  readonly #channel: string;
  readonly #listings = new Set<string>();
  #self!: NodeRecord;
  #mirror!: Mirror;
  #version = 0;
  #timer?: Timer;
  /** Why the server cannot be used. */
  #fault?: string;
  /** Until this time a missing node is not dropped, since it may still be rewriting its entry after an outage. */
  #graceUntil = 0;
  /** The server's error, if it has refused this node's credentials or database. */
  #refusal?: string;
  #joined = false;
  #left = false;

  private constructor(url: URL, commands: Valkey) {
    this.#url = url;
    this.#commands = commands;
    this.#news = commands.duplicate();
    // Channels are shared by all of a server's databases.
    this.#channel = `sluice:changes:${commands.options.db}`;
  }

  /** For a `redis://` or `rediss://` URL. `ca` is the PEM certificates to trust beside the system's. */
  static async at(url: URL, { ca }: { ca?: string } = {}): Promise<RedisDirectory> {
    // The library is loaded on demand, since a relay with no cluster does not need it.
    const { Valkey } = await import("iovalkey");
    // Hosted servers are told apart by the name in the handshake, which is not sent unless it is given.
    const servername = isIP(withoutBrackets(url.hostname)) ? undefined : url.hostname;
    const commands = new Valkey(url.href, {
      ...url.protocol === "rediss:" && { tls: { secureContext: secureContextWith(ca), servername } },
      family: 0,
      lazyConnect: true,
      connectTimeout: ANSWER_MS,
      commandTimeout: ANSWER_MS,
      disconnectTimeout: 100,
      retryStrategy: (attempts: number) => Math.min(100 * attempts, TICK_MS),
      // After a failover the old primary is a replica, and the name leads to the new one.
      // After a failed SELECT the connection would go on in database 0, which may be another cluster's.
      reconnectOnError: (error) => error.message.startsWith("READONLY") || answers(error, "select"),
      // Commands lost with a connection are not resent, since the next tick rewrites the whole entry.
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
    });
    return new RedisDirectory(url, commands);
  }

  get connected(): boolean {
    return this.#fault === undefined;
  }

  async join(self: NodeRecord, observer: Observer): Promise<void> {
    this.#self = self;
    this.#mirror = new Mirror(observer, (id) => this.#read(id).catch(() => undefined));
    this.#news.on("ready", () => this.#news.subscribe(this.#channel).catch((error) => this.#report(error)));
    this.#news.on("message", (_channel, text) => {
      const change = readJson(CHANGE, text);
      if (change && change.id !== self.id) this.#mirror.apply(change);
    });
    const clients = [this.#commands, this.#news];
    for (const client of clients) client.on("error", (error) => this.#report(error));
    await within(clock, ANSWER_MS, Promise.allSettled(clients.map((client) => client.connect())));
    if (!this.#refusal) await this.#tick();
    if (this.#refusal) {
      throw new Error(`the directory at ${this.#url.host} refuses this node: ${this.#refusal}`);
    }
    await this.#mirror.settled();
    this.#joined = true;
  }

  describe(node: NodeRecord): void {
    this.#self = node;
    this.#change({ node }, (batch, key) => batch.hset(key, "node", JSON.stringify(node)));
  }

  list(listed: string): void {
    this.#listings.add(listed);
    this.#change({ listed }, (batch, key) => batch.hset(key, listed, ""));
  }

  unlist(unlisted: string): void {
    this.#listings.delete(unlisted);
    this.#change({ unlisted }, (batch, key) => batch.hdel(key, unlisted));
  }

  /** The answer to PING comes behind every change that was published before it. */
  catchUp(): Promise<void> | undefined {
    if (!this.connected) return undefined;
    return within(clock, CATCH_UP_MS, this.#news.ping().then(() => this.#mirror.settled(), () => {}));
  }

  async leave(): Promise<void> {
    const farewell = this.#change({ gone: true }, (batch) => batch.srem(NODES, this.#self.id));
    this.#left = true;
    this.#timer?.cancel();
    await within(clock, TICK_MS, farewell);
    this.#commands.disconnect();
    this.#news.disconnect();
  }

  /** The server counts the changes too, so the next tick finds out if one was lost. */
  #change(what: Partial<Change>, write: Write): Promise<void> {
    return this.#commit(what, write).catch((error) => this.#report(error));
  }

  async #commit(what: Partial<Change>, write: Write): Promise<void> {
    const change = { id: this.#self.id, version: ++this.#version, ...what };
    if (this.#left || this.#commands.status !== "ready") return;
    const key = keyOf(change.id);
    await write(this.#commands.multi(), key)
      .hincrby(key, "version", 1)
      .pexpire(key, what.gone ? 0 : LEASE_MS)
      .publish(this.#channel, JSON.stringify(change))
      .exec()
      .catch((error) => Promise.reject(error.previousErrors?.[0] ?? error));
  }

  async #tick(): Promise<void> {
    try {
      await Promise.all([this.#renew(), this.#news.ping()]);
      await this.#checkOthers();
      if (this.#refusal && !this.#joined) return;
      if (this.#fault) log.info("The directory at {server} is back", { server: this.#url.host });
      this.#fault = this.#refusal = undefined;
    } catch (error) {
      this.#report(error);
      // A server that has vanished without a word would hold the connections for minutes.
      if (/timed out/.test(messageOf(error)) && !this.#left) {
        for (const each of [this.#commands, this.#news]) {
          each.disconnect(true);
        }
      }
    }
    if (!this.#left) this.#timer = clock.after(TICK_MS, () => this.#tick());
  }

  async #renew(): Promise<void> {
    const { id } = this.#self;
    const expected = this.#version;
    const [version] = await Promise.all([
      this.#versionOf(id),
      this.#commands.pexpire(keyOf(id), LEASE_MS),
      this.#commands.sadd(NODES, id),
    ]);
    if (version === expected) return;
    this.#graceUntil = clock.now() + LEASE_MS;
    const fields = { node: JSON.stringify(this.#self), version: this.#version };
    const listings = Object.fromEntries(this.#listings.values().map((listing) => [listing, ""]));
    await this.#commit({}, (batch, key) => batch.del(key).hset(key, { ...listings, ...fields }));
  }

  async #checkOthers(): Promise<void> {
    const ids = new Set([...await this.#commands.smembers(NODES), ...this.#mirror.ids]);
    ids.delete(this.#self.id);
    const versions = await Promise.all(
      ids.values().map(async (id) => [id, await this.#versionOf(id)] as const),
    );
    // If this node's own entry has just gone too, the server has been emptied.
    const trusted = versions.some(([, version]) => !version) && clock.now() > this.#graceUntil &&
      await this.#versionOf(this.#self.id);
    for (const [id, version] of versions) {
      if (version) this.#mirror.expect(id, version);
      else if (trusted) {
        this.#mirror.drop(id);
        await this.#commands.srem(NODES, id);
      }
    }
  }

  /** The version of a node's entry, or nothing if the entry is missing or incomplete. */
  async #versionOf(id: string): Promise<number | undefined> {
    const [node, version] = await this.#commands.hmget(keyOf(id), "node", "version");
    return node ? Number(version) : undefined;
  }

  async #read(id: string): Promise<Snapshot | undefined> {
    const { node: text, version, ...listings } = await this.#commands.hgetall(keyOf(id));
    const node = readJson(NODE_RECORD, text);
    return node && { node, version: Number(version), listings: new Set(Object.keys(listings)) };
  }

  /** Of the causes of an outage only the first and a refusal are logged: the others follow from them. */
  #report(error: unknown): void {
    this.#graceUntil = clock.now() + LEASE_MS;
    // The answer to an unknown command quotes its arguments, which for AUTH are the password.
    const cause = messageOf(error).replace(/, with args beginning with.*/s, "");
    const refused = !this.#refusal && isRefusal(error);
    if (this.#left || (this.#fault !== undefined && !refused)) return;
    this.#fault = /^(Stream isn't writeable|Reached the max retries)/.test(cause)
      ? "the connection was lost"
      : cause;
    if (refused) this.#refusal = cause;
    if (refused && !this.#joined) return;
    log.warn("Cannot use the directory at {server}, and will keep trying: {cause}", {
      server: this.#url.host,
      cause: this.#fault,
    });
  }
}
