import { connect } from "@sluice/moqt/client";
import { SYMBOLS, type Update } from "./symbols.ts";

const status = document.getElementById("status")!;
const board = document.getElementById("prices")!;

/** For each symbol, its latest update and how many it has had. */
const seen = new Map<string, Update & { count: number }>();
/** How often an update did not follow the one before. */
let gaps = 0;

const client = await connect(`https://${location.host}`);

async function follow(symbol: string): Promise<void> {
  // Beginning within a Group would cost each symbol a FETCH, to learn whether that Group has more.
  const updates = await client.subscribe("prices", symbol, { start: "next-group", delivery: "reliable" });
  for await (const { payload } of updates) {
    const update: Update = JSON.parse(new TextDecoder().decode(payload));
    const last = seen.get(symbol);
    if (last && update.serial !== last.serial + 1) gaps++;
    seen.set(symbol, { ...update, count: (last?.count ?? 0) + 1 });
  }
}

const cells = SYMBOLS.map(() => board.appendChild(document.createElement("span")));
const drawing = setInterval(() => {
  SYMBOLS.forEach((symbol, index) => {
    cells[index].textContent = `${symbol} ${seen.get(symbol)?.price.toFixed(2) ?? ""}`;
  });
  const least = Math.min(...SYMBOLS.map((symbol) => seen.get(symbol)?.count ?? 0));
  status.textContent =
    `${seen.size} symbols over ${client.transport}, each with ${least} updates or more, and ${gaps} gaps`;
}, 500);

const error = await Promise.race(SYMBOLS.map(follow)).catch((error) => error);
clearInterval(drawing);
status.textContent = `The feed has stopped. ${error?.message ?? ""}`;
