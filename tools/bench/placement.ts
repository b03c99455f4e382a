/** Placing clients on the threads of a relay. */

import { randomUUID } from "node:crypto";
import { type Client, connect, type ConnectOptions } from "../../lib/mod.ts";

/** Of two threads, one is missed this often in a row once in 10^12 times. */
const ATTEMPTS = 40;

/**
 * Connects a client whose thread is `wanted`, at the relay whose API is at `http`. The kernel chooses the thread by
 * the client's port, so this connects again until it has chosen well.
 */
export async function connectToThread(
  url: string,
  { http, wanted, ...options }: ConnectOptions & { http: string; wanted(thread: number): boolean },
): Promise<{ client: Client; thread: number }> {
  // The misplaced clients stay until the end, so that none of their ports is used again.
  await using misplaced = new AsyncDisposableStack();
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const label = randomUUID();
    const labelled = new URL(url);
    labelled.searchParams.set("label", label);
    const client = await connect(labelled.href, options);
    const thread = await threadOf(http, label);
    if (wanted(thread)) return { client, thread };
    misplaced.defer(() => client.close());
  }
  throw new Error(`none of ${ATTEMPTS} clients reached a thread that was wanted`);
}

/** A client may be connected a moment before the relay lists it. */
async function threadOf(http: string, label: string): Promise<number> {
  for (let attempt = 0; attempt < 1000; attempt++) {
    const sessions = await (await fetch(new URL("/api/sessions", http))).json();
    const session = sessions.find((session) => session.label === label);
    if (session) return session.thread;
  }
  throw new Error("the relay does not list a client that has connected");
}
