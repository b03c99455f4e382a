/** A page with moq-dev's stock `<moq-publish>`. It runs in the browser. */

import MoqPublish from "@moq/publish/element";

/** Publishes the camera and the microphone. Without `fallback` it cannot use WebSocket. */
export function start(attributes: Record<string, string>, fallback: boolean): void {
  const publisher = new MoqPublish();
  publisher.connection.websocket = { enabled: fallback };
  for (const [name, value] of Object.entries(attributes)) publisher.setAttribute(name, value);
  publisher.source = "camera";
  document.body.append(publisher);
}
