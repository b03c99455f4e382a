import { connect } from "@sluice/moqt/client";

const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;

async function join(name: string): Promise<void> {
  const client = await connect(`${location.origin.replace("http", "ws")}/moq`);

  // Each tab has a namespace of its own, so that a member can open two.
  const namespace = ["say", name, crypto.randomUUID()];
  const writer = await client.publish(namespace, "text");
  await client.announce(namespace);
  element("say").hidden = false;
  element("say").onsubmit = (event) => {
    event.preventDefault();
    const input = element<HTMLInputElement>("text");
    writer.write(new TextEncoder().encode(input.value));
    input.value = "";
  };

  // A reliable subscription fetches what came before it, and then goes on live, all in order.
  const start = { group: 0, object: 0 };
  for await (
    const { payload } of await client.subscribe("room", "messages", { start, delivery: "reliable" })
  ) {
    const message = JSON.parse(new TextDecoder().decode(payload));
    const item = document.createElement("li");
    item.textContent = `${message.name}: ${message.text}`; // Never innerHTML: a peer wrote this.
    element("messages").append(item);
  }
}

const name: string | null = await (await fetch("/me")).json();
if (name === null) element("login").hidden = false;
else {
  await join(name).catch(console.error);
  element("say").hidden = true;
  element("status").textContent = "Disconnected. Reload the page to join again.";
}
