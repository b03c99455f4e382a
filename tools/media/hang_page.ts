/** A page with moq-dev's stock `<moq-publish>`, held to one codec. It runs in the browser. */

import MoqPublish from "@moq/publish/element";

/** Publishes the camera, made small, and the microphone. */
export function start(attributes: Record<string, string>, codec: string): void {
  const publisher = new MoqPublish();
  publisher.connection.websocket = { enabled: false };
  publisher.broadcast.video.hd.config.set({ codec, maxPixels: 160 * 120 });
  for (const [name, value] of Object.entries(attributes)) publisher.setAttribute(name, value);
  publisher.source = "camera";
  document.body.append(publisher);
}
