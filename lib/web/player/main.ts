/** `/player.js`: defines `<sluice-player>`. */

import { SluicePlayer } from "./element.ts";

/** The attributes that `/watch` takes from parameters of the same name. */
const PARAMETERS = ["broadcast", "path", "draft", "transport", "muted", "language"];

if (!customElements.get("sluice-player")) customElements.define("sluice-player", SluicePlayer);

if (document.currentScript?.hasAttribute("data-page")) {
  const player = new SluicePlayer();
  const query = new URLSearchParams(location.search);
  for (const name of PARAMETERS) if (query.has(name)) player.setAttribute(name, query.get(name)!);
  if (query.has("field")) player.fields = query.getAll("field");
  player.query = String(
    new URLSearchParams([...query].filter(([name]) => ["profile", "label"].includes(name))),
  );
  player.token = query.get("jwt") ?? "";
  document.title = player.fields.join("/") || document.title;
  document.body.append(player);
  // The page that frames this one can renew the token without a reload.
  addEventListener("message", ({ source, data }) => {
    if (source === parent && typeof data?.sluiceToken === "string") player.token = data.sluiceToken;
  });
}
