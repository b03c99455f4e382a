/** Services that take a relay's events, for tests. */

import { Inbox } from "../../lib/inbox.ts";

/** An HTTP service on loopback. `answer` gets each post and its number, and accepts it by giving nothing or a 2xx. */
export function eventSink(answer = (_post, _count) => undefined, port = 0) {
  const [posts, events, inbox] = [[], [], new Inbox()];
  const stop = new AbortController();
  const server = Deno.serve({ hostname: "127.0.0.1", port, onListen() {} }, async (request) => {
    const post = {
      url: request.url,
      headers: Object.fromEntries(request.headers),
      body: await request.text(),
    };
    const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
    const response = await Promise.race([answer(post, posts.push(post)), stopped]) ?? new Response();
    if (stop.signal.aborted) return new Response(null, { status: 503 });
    for (const event of response.ok ? JSON.parse(post.body) : []) inbox.push(events[events.push(event) - 1]);
    return response;
  });
  return {
    port: server.addr.port,
    url: `http://127.0.0.1:${server.addr.port}/events`,
    posts,
    events,
    /** The next accepted event of this type. */
    async next(type) {
      for (let event; (event = await inbox.take());) if (event.type === type) return event;
    },
    async [Symbol.asyncDispose]() {
      stop.abort();
      await server.shutdown();
    },
  };
}

/** The events in a response of `/api/events`. Each must come with its ID. */
export async function* eventsIn(response) {
  let rest = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks.filter((block) => !block.startsWith(":"))) {
      const [, id, data] = /^id: (.+)\ndata: ([^\n]+)$/.exec(block);
      const event = JSON.parse(data);
      if (event.eventId !== id) throw new Error(`${id} is not the ID of ${data}`);
      yield event;
    }
  }
}
