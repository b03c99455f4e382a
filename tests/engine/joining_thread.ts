/** A Worker that joins a shared port on quinn, and serves it until it is ended. */

import { bindListener } from "../../lib/transport/listener.ts";
import { bindQuinnPort } from "../../lib/transport/quinn/port.ts";

self.onmessage = ({ data: { shared, certificate } }) => {
  const options = {
    ...shared[0],
    certificate,
    protocols: ["moqt-22"],
    engine: bindQuinnPort,
    onConnection() {},
  };
  bindListener(options, shared).open();
  setTimeout(() => self.postMessage("serving"), 50);
};
