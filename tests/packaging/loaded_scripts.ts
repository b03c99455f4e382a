/** Preloaded into a program. Once that has printed something, it prints the URL of every script that V8 has, and exits. */

import { Session } from "node:inspector";

const print = console.log;

console.log = () => {
  const urls = [];
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
  session.post("Debugger.enable", () => {
    print(JSON.stringify(urls));
    Deno.exit();
  });
};
