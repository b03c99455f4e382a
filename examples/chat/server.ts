/** A chat room. Each member publishes under `say/NAME`, and the server copies that, signed, to the room's track. */

import { startRelay } from "@sluice/moqt";
import { site } from "../site.ts";
import { History } from "./history.ts";

/** The members' names, by their cookies. */
const members = new Map<string, string>();
const memberOf = (cookies?: string | null) => members.get(cookies?.match(/\bchat=([\w-]+)/)?.[1] ?? "");

const relay = await startRelay({
  listen: false, // Browsers send cookies over WebSocket only.
  limits: { objectSize: 4096 },
  authorize({ headers }) {
    const name = memberOf(headers.cookie);
    return name !== undefined && { subject: name, publish: [["say", name]], subscribe: ["room"] };
  },
});

const history = new History("chat.jsonl");
const client = await relay.connect();
const room = await client.publish("room", "messages", { store: history, firstGroup: history.length });

/** Copies what one tab says to the room. `authorize` has made sure that the name in its namespace is its own. */
async function copy(namespace: readonly string[]): Promise<void> {
  for await (const { payload } of await client.subscribe(namespace, "text", { start: "current-group" })) {
    room.write(history.add({ name: namespace[1], text: new TextDecoder().decode(payload).slice(0, 500) }));
    room.nextGroup();
  }
}

/** A real application checks a password here. */
async function logIn(request: Request): Promise<Response> {
  const name = new URLSearchParams(await request.text()).get("name") ?? "";
  if (!/^\w{1,20}$/.test(name)) return new Response("A name is 1 to 20 letters or digits", { status: 400 });
  const cookie = crypto.randomUUID();
  members.set(cookie, name);
  const headers = { location: "/", "set-cookie": `chat=${cookie}; HttpOnly; SameSite=Strict` };
  return new Response(null, { status: 303, headers });
}

const moq = relay.handler({ prefix: "/moq" });
const page = await site(new URL(".", import.meta.url));
Deno.serve({ hostname: "127.0.0.1", port: Number(Deno.env.get("PORT") ?? 8000) }, (request, info) => {
  const { pathname } = new URL(request.url);
  if (pathname === "/login" && request.method === "POST") return logIn(request);
  if (pathname === "/me") return Response.json(memberOf(request.headers.get("cookie")) ?? null);
  return moq(request, info) ?? page(request);
});

const tabs = new Set<string>();
for await (const { namespace, announced } of client.namespaces("say")) {
  const tab = JSON.stringify(namespace);
  if (!announced || tabs.has(tab)) continue;
  tabs.add(tab);
  copy(namespace).catch(console.error).finally(() => tabs.delete(tab));
}
