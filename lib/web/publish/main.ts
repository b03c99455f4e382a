/// <reference lib="dom" />
/** `/publish.js`: starts the page that sends a camera, a microphone or a screen. */

import { byId, show } from "../page/dom.js";
import { WHY } from "./faults.ts";
import { Form, showFault } from "./form.ts";

const query = new URLSearchParams(location.search);

// People share the address that they see, so the token is taken out of it.
const address = new URL(location.href);
address.searchParams.delete("jwt");
history.replaceState(null, "", address);

// The encoder keeps time in a worker while the tab is hidden, and makes that worker from a blob.
Reflect.get(globalThis, "trustedTypes")?.createPolicy("default", {
  createScriptURL: (url: string) => url.startsWith(`blob:${location.origin}/`) ? url : null,
});

const obstacle = !isSecureContext
  ? WHY.insecure
  : !("VideoEncoder" in globalThis && navigator.mediaDevices)
  ? WHY.noCodecs
  : "";
if (obstacle) {
  for (const id of ["watch", "choices", "go"]) show(id, false);
  byId("setup").classList.add("wide");
  showFault(obstacle);
} else new Form(query);
